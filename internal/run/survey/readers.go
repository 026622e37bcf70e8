package survey

import (
	"fmt"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"utrace/internal/host/procfs"
	"utrace/internal/stacks/addrspace"
)

const (
	// loadPatience is how long a loader may take from reserving a file's range,
	// which looks like a mapping for reading, to mapping its code.
	loadPatience = 2 * time.Second
	// mostReaders bounds the messages.
	mostReaders = 5
)

// readerWatch finds the processes that map a probed file privately and not to run
// it. The kernel sets file-wide breakpoints in such a mapping too.
type readerWatch struct {
	report Report
	files  []*file
	// log is nil before the first poll, or if the kernel refuses it.
	log    *addrspace.MappingLog
	polled bool
	// recent has the mappings of probed files that are still to be judged.
	recent   map[int]*recentMappings
	reported atomic.Int32
}

// recentMappings are those of one process.
type recentMappings struct {
	name     string
	mappings []procfs.Mapping
	last     time.Time
}

// poll takes in the mappings that were made since the last call. Most readers
// are gone too soon to be found in /proc.
func (w *readerWatch) poll() {
	if !w.polled {
		w.polled, w.recent = true, map[int]*recentMappings{}
		w.log, _ = addrspace.LogMappings() // The notice of the run has told of the risk.
	}
	if w.log == nil {
		return
	}
	isProbed := func(m procfs.Mapping) bool {
		return slices.ContainsFunc(w.files, func(f *file) bool { return f.mayBe(m) })
	}
	for _, made := range w.log.Read(isProbed) {
		if w.recent[made.PID] == nil {
			w.recent[made.PID] = &recentMappings{}
		}
		r := w.recent[made.PID]
		r.name, r.mappings, r.last = made.Name, append(r.mappings, made.Mapping), time.Now()
	}
	w.judge(time.Now().Add(-loadPatience))
}

func (w *readerWatch) judge(before time.Time) {
	for pid, r := range w.recent {
		if r.last.After(before) {
			continue
		}
		delete(w.recent, pid)
		for _, f := range w.files {
			// Its code may have been mapped before the log began, or by a parent.
			isData := func(m procfs.Mapping) bool {
				return f.isData(m, r.mappings) && f.isData(m, mappingsOf(pid).mappings)
			}
			if slices.ContainsFunc(r.mappings, isData) {
				w.alert(pid, r.name, f)
			}
		}
	}
}

func (w *readerWatch) end() {
	if w.log != nil {
		w.poll()
		w.judge(time.Now())
		w.log.Close()
	}
}

// checkExisting is for the mappings from before the log began.
func (w *readerWatch) checkExisting(p process) {
	for _, f := range w.files {
		seesBreakpoints := func(m procfs.Mapping) bool {
			return f.isData(m, p.mappings) && procfs.HasCopiedPage(p.tid, f.siteAddresses(m)) &&
				f.isData(m, procfs.All(p.tid))
		}
		if slices.ContainsFunc(p.mappings, seesBreakpoints) {
			w.alert(p.pid, procfs.Status(p.pid)["Name"], f)
		}
	}
}

// isData reports whether m has sites of the file, and is no part of an image
// whose code is among the others.
func (f *file) isData(m procfs.Mapping, others []procfs.Mapping) bool {
	if m.Executable || m.Writable || !f.mayBe(m) || len(f.siteAddresses(m)) == 0 {
		return false
	}
	return !slices.ContainsFunc(others, func(code procfs.Mapping) bool {
		return code.Executable && f.mayBe(code) && f.isLoadedAt(m, code)
	})
}

func (w *readerWatch) alert(pid int, name string, f *file) {
	// utrace maps files so, to have the kernel check their instructions.
	if pid == os.Getpid() || name == procfs.Status(os.Getpid())["Name"] {
		return
	}
	if name != "" {
		name = " (" + name + ")"
	}
	switch nth := w.reported.Add(1); {
	case nth <= mostReaders:
		w.report.Alert(fmt.Sprintf("process %d%s mapped %s as data and saw breakpoints in it: "+
			"a copy or a checksum that it made may be wrong", pid, name, f.Path))
	case nth == mostReaders+1:
		w.report.Alert("more processes mapped a probed file as data")
	}
}
