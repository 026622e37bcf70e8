package follow

import (
	"bytes"
	"debug/elf"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"utrace/internal/binary/object"
)

// program is what an executable file may do, to judge by its imports and strings.
type program struct {
	// isKnown is false for a file that cannot be read, or that is a loader run by
	// hand. It may then run any code.
	isKnown bool
	// needs are the libraries that it names.
	needs []string
	// mapsFiles is set if it calls mmap, and loads if it calls dlopen.
	mapsFiles, loads bool
	// forks is set if it may start processes.
	forks bool
	// seeksDebugger is set if it would notice ptrace, and usesPtrace if it calls it itself.
	seeksDebugger, usesPtrace bool
}

// programs remembers the files that have been judged.
type programs struct {
	prefetching sync.WaitGroup
	byIdentity  map[identity]*program
	// loaders says of a library whether it calls dlopen.
	loaders map[identity]bool
}

// identity tells apart the contents that a path has had.
type identity struct {
	device, inode uint64
	changed       syscall.Timespec
}

func identityOf(info os.FileInfo) identity {
	stat := info.Sys().(*syscall.Stat_t)
	return identity{stat.Dev, stat.Ino, stat.Ctim}
}

// prefetch judges a program in the background.
func (p *programs) prefetch(path string) {
	p.byIdentity, p.loaders = map[identity]*program{}, map[identity]bool{}
	p.prefetching.Go(func() { p.judge(path) })
}

func (p *programs) wait() { p.prefetching.Wait() }

// at returns a nil FileInfo for a file that is hidden from us.
func (p *programs) at(path string) (*program, os.FileInfo) {
	p.wait()
	return p.judge(path)
}

func (p *programs) judge(path string) (*program, os.FileInfo) {
	info, err := os.Stat(path)
	if err != nil {
		return &program{}, nil
	}
	key := identityOf(info)
	if p.byIdentity[key] == nil {
		p.byIdentity[key] = &program{}
		readObject(path, p.byIdentity[key].read)
	}
	return p.byIdentity[key], info
}

// libraryLoads reports whether a library calls dlopen.
func (p *programs) libraryLoads(path string, info os.FileInfo) bool {
	loads, known := p.loaders[identityOf(info)]
	if !known {
		readObject(path, func(file *object.File) { loads = callsOf(file)("dlopen", "dlmopen") })
		p.loaders[identityOf(info)] = loads
	}
	return loads
}

// callsOf returns a test for whether a file imports any of some functions.
func callsOf(file *object.File) func(names ...string) bool {
	imports := file.Imports()
	return func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return imports[name] })
	}
}

func (p *program) read(file *object.File) {
	p.needs = file.DynamicStrings(elf.DT_NEEDED)
	calls := callsOf(file)
	if len(p.needs) == 0 {
		p.mapsFiles, p.loads, p.forks = true, true, true
		p.usesPtrace = staticallyLinks(file, "ptrace")
	} else {
		p.mapsFiles, p.loads, p.usesPtrace = calls("mmap", "mmap64"), calls("dlopen", "dlmopen"), calls("ptrace")
		p.forks = calls("fork", "vfork", "forkpty", "daemon", "clone", "posix_spawn", "posix_spawnp", "system", "popen")
	}
	// LeakSanitizer stops the threads with ptrace, from a child that it makes at the exit.
	if calls("__asan_init", "__lsan_init") || file.Defines("__asan_init") || file.Defines("__lsan_init") {
		p.usesPtrace, p.forks = true, true
	}
	p.seeksDebugger = p.usesPtrace || holdsDebuggerMark(file) || librarySeeksDebugger(file, p.needs)
	p.isKnown = file.IsProgram()
}

// isLinkedWith reports whether the program itself names a library.
func (p *program) isLinkedWith(library *file) bool {
	return slices.ContainsFunc(p.needs, func(need string) bool {
		return slices.Contains(library.kind().names, filepath.Base(need))
	})
}

// needsOnlyLibc reports whether no other code of the process could map a file.
func (p *program) needsOnlyLibc() bool {
	return len(p.needs) == 1 && strings.HasPrefix(p.needs[0], "libc.")
}

func staticallyLinks(file *object.File, function string) bool {
	names := file.ELF.Section(".strtab")
	// A Go program has a large table, and no such function.
	return names != nil && file.ELF.Section(".gopclntab") == nil &&
		bytes.Contains(file.Stored(names), []byte("\x00"+function+"\x00"))
}
