package follow

import (
	"os"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"utrace/internal/host/procfs"
	"utrace/internal/reason"
	"utrace/internal/run/ptrace"
)

// mostWatchedCalls bounds the time that is spent on one program, at about a second.
const mostWatchedCalls = 20000

// loading is a process that is stopped at each system call, for as long as it
// matters what it maps.
type loading struct {
	// loader is the dynamic loader's code, and isStarting is set until other code has run.
	loader     procfs.Mapping
	isStarting bool
	// withheld are libraries that it gets probes for only if it maps them as code.
	withheld []*file
	// loads is set once any of its code is known to call dlopen.
	loads bool
	// operands are files that it runs, and that its command line names too, or their folders.
	operands []*file
	// mayRead is set if it may map a file as data, and arguments are its command line.
	mayRead   bool
	arguments []string

	callsLeft int
	lastCall  uint64
}

// chooseLinks gives a new program the links that it needs, and takes away those
// that could harm it. It returns the libraries of which that is not known yet.
func (f *Follower) chooseLinks(p *process, executable os.FileInfo, arguments []string) (withheld []*file) {
	clear(p.runs)
	for _, file := range f.files {
		switch {
		case !mayRun(file, p.program, executable):
			// A link takes milliseconds to close, and env or sh may need it at their next exec.
			if p.program.mapsFiles || !p.program.needsOnlyLibc() {
				f.unlink(p, file)
			}
		case !p.program.isKnown || file.mayBe(executable) || !mayOnlyRead(file, p.program, arguments):
			f.grant(p, file)
		default:
			f.unlink(p, file)
			withheld = append(withheld, file)
		}
	}
	return withheld
}

// mayOnlyRead reports whether a program is likelier to read a library than to load it.
func mayOnlyRead(library *file, program *program, arguments []string) bool {
	if program.isLinkedWith(library) || library.isPluginOfLibc() {
		return false
	}
	if library.isNamedIn(arguments[1:]) {
		return program.mapsFiles || !program.needsOnlyLibc()
	}
	return program.mapsFiles && !program.loads
}

func (f *Follower) beginLoading(p *process, pc uint64, withheld []*file, arguments []string) {
	l := &loading{withheld: withheld, loads: p.program.loads, arguments: arguments[1:], callsLeft: mostWatchedCalls}
	l.mayRead = p.program.mapsFiles || slices.ContainsFunc(f.files, func(file *file) bool {
		return p.closing[file] != nil && file.isNamedIn(l.arguments)
	})
	if p.program.isKnown && p.program.mapsFiles {
		workingFolder, _ := os.Readlink(procfs.File(p.pid, "cwd"))
		for file := range p.links {
			if file.isAmong(l.arguments, workingFolder) {
				l.operands = append(l.operands, file)
			}
		}
	}
	if len(withheld)+len(l.operands)+len(f.semaphores) > 0 {
		mappings := procfs.All(p.pid)
		if len(p.program.needs) > 0 {
			l.loader, l.isStarting = procfs.MappingAt(mappings, pc)
		}
		// The kernel has mapped the loader, which is a library too.
		f.grantWithheld(p, l, func(file *file) bool { return file.runsIn(mappings) })
		raiseSemaphores(p.pid, mappings, f.semaphores)
	}
	p.loading = l
	f.endLoadingIfSettled(p)
}

// grantWithheld settles the libraries for which runs is true.
func (f *Follower) grantWithheld(p *process, l *loading, runs func(*file) bool) {
	l.withheld = slices.DeleteFunc(l.withheld, func(file *file) bool {
		granted := runs(file)
		if granted && f.phase == linking {
			f.grant(p, file)
		}
		return granted
	})
}

func (f *Follower) systemCall(p *process, stop *ptrace.Stop) {
	l, call := p.loading, &stop.Call
	inLoader := l.loader.Holds(call.PC)
	if !call.Begins() {
		if l.lastCall == unix.SYS_MPROTECT && inLoader && len(f.semaphores) > 0 {
			raiseSemaphores(p.pid, procfs.All(p.pid), f.semaphores)
		}
		return
	}
	l.lastCall = call.Number
	l.callsLeft -= stop.CallsBegun()
	if !inLoader && l.isStarting {
		f.leaveLoader(p)
	}
	switch {
	case call.Number == unix.SYS_MMAP && call.Arguments[3]&unix.MAP_ANONYMOUS == 0:
		f.mapsFile(p, call, inLoader)
	case l.callsLeft <= 0 || slices.Contains(cloneCalls, call.Number):
		f.stopWatching(p, call)
	}
	f.endLoadingIfSettled(p)
}

// stopWatching settles what is open, since other threads and processes are not watched.
func (f *Follower) stopWatching(p *process, call *ptrace.Call) {
	l := p.loading
	f.grantWithheld(p, l, func(*file) bool { return l.loads })
	for _, file := range l.operands {
		if p.links[file] != nil {
			f.findings.noteIn(file.sites(), "a process that runs "+file.Path+
				" names it or its folder on its command line; if it mapped the file as data, it saw the breakpoints")
		}
	}
	l.withheld, l.operands = nil, nil
	if call.Number == unix.SYS_CLONE3 || call.Number == unix.SYS_CLONE && call.Arguments[0]&unix.CLONE_THREAD != 0 {
		for file := range p.closing {
			p.awaitClosed(file)
		}
	}
}

// leaveLoader goes on watching only for a library that the command line names,
// in a process that could still load it.
func (f *Follower) leaveLoader(p *process) {
	l := p.loading
	l.isStarting = false
	if !l.loads {
		l.withheld = nil
	}
	f.grantWithheld(p, l, func(file *file) bool { return !file.isNamedIn(l.arguments) })
}

// mapsFile comes before the process maps a descriptor, as code or as data.
func (f *Follower) mapsFile(p *process, call *ptrace.Call, inLoader bool) {
	protection, flags, descriptor := call.Arguments[2], call.Arguments[3], int32(call.Arguments[4])
	asCode := inLoader || protection&unix.PROT_EXEC != 0
	getsBreakpoints := protection&unix.PROT_WRITE == 0 && flags&unix.MAP_SHARED == 0
	l, path := p.loading, procfs.File(p.pid, "fd/"+strconv.Itoa(int(descriptor)))
	mapped, err := os.Stat(path)
	if err != nil || !mapped.Mode().IsRegular() {
		return
	}
	for _, file := range l.operands {
		if !asCode && getsBreakpoints && file.mayBe(mapped) {
			f.spareReader(p, file)
		}
	}
	for file := range p.closing {
		if file.mayBe(mapped) {
			p.awaitClosed(file)
		}
	}
	if !asCode {
		return
	}
	f.grantWithheld(p, l, func(file *file) bool { return file.mayBe(mapped) })
	if len(l.withheld) > 0 && !l.loads {
		l.loads = f.programs.libraryLoads(path, mapped)
	}
}

// spareReader is for a process that both runs a file and reads it. The kernel
// patches all of its mappings or none, and the true bytes matter more than the count.
func (f *Follower) spareReader(p *process, file *file) {
	f.unlink(p, file)
	delete(p.runs, file)
	p.isSpared = true
	f.findings.gapIn(file.sites(), reason.ReadAsData.Becausef(
		"a process that ran %s also mapped it as data, and lost its probes so as to read the true bytes", file.Path))
}

func (f *Follower) endLoadingIfSettled(p *process) {
	for file, closed := range p.closing {
		select {
		case <-closed:
			delete(p.closing, file)
		default:
		}
	}
	l := p.loading
	racesClose := l.mayRead && len(p.closing) > 0
	if len(l.withheld)+len(l.operands) == 0 && !racesClose && (len(f.semaphores) == 0 || !l.isStarting) {
		p.loading = nil
	}
}
