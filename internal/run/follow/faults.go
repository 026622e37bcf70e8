package follow

import (
	"slices"

	"utrace/internal/binary/isa"
	"utrace/internal/host/procfs"
	"utrace/internal/plan"
	"utrace/internal/run/ptrace"
)

// A fault near a probe can miscount a call in two ways, and ptrace shows both.
//
// Many functions read through a pointer before they reach a cheap instruction. If
// the probe has moved there, a call that faults first misses it. It is counted
// here, unless a handler resumes it.
//
// If the probed instruction itself faults and a handler resumes it, the probe
// fires again. That hit is taken back.

const (
	// A handler that makes this many system calls is taken never to return.
	maxHandlerCalls = 1000
	maxNesting      = 8
	// Some runtimes fault on purpose and often, so their maps are read only if the
	// address is near a site within its page.
	smallestPage = 4096
)

// faultWatch knows the faults from which a thread may still resume.
type faultWatch struct {
	files    []*file
	config   Config
	findings *findings
	byThread map[int]*pendingFaults
}

// pendingFaults are those of one thread, the innermost last.
type pendingFaults struct {
	faults    []fault
	callsLeft int
}

// fault resumes if a handler returns to an address from first to last, with the stack as it was.
type fault struct {
	first, last, stack uint64
	sites              []site
}

func newFaultWatch(files []*file, config Config, findings *findings) *faultWatch {
	return &faultWatch{files: files, config: config, findings: findings, byThread: map[int]*pendingFaults{}}
}

// watches reports whether a thread must stop at its system calls, since one of those ends a handler.
func (w *faultWatch) watches(tid int) bool { return w.byThread[tid] != nil }

// isMiscountedBy takes the distance from the faulting instruction to the site.
func (s site) isMiscountedBy(distance uint64) bool {
	if distance == 0 {
		return s.Cost == isa.Stepped
	}
	return s.PassesFault && distance <= uint64(s.Moved)
}

func (w *faultWatch) faulted(tid int, at *ptrace.Call) {
	isNear := func(s site) bool { return s.isMiscountedBy((s.Offset - at.PC) % smallestPage) }
	if !slices.ContainsFunc(w.files, func(f *file) bool { return slices.ContainsFunc(f.sites(), isNear) }) {
		return
	}
	mappings, _, _ := procfs.Code(tid)
	mapping, _ := procfs.MappingAt(mappings, at.PC)
	offset := at.PC - mapping.Start + mapping.Offset
	found := fault{first: at.PC, last: at.PC, stack: at.Stack}
	for _, file := range w.files {
		for _, s := range file.sites() {
			if !file.isCodeOf(mapping) || !s.isMiscountedBy(s.Offset-offset) {
				continue
			}
			found.sites = append(found.sites, s)
			if s.Offset != offset {
				w.findings.correct(s.event, 1)
				found.last = at.PC + s.Offset - offset
				found.first = found.last - uint64(s.Moved)
			}
		}
	}
	if len(found.sites) == 0 {
		return
	}
	if w.byThread[tid] == nil {
		w.byThread[tid] = &pendingFaults{}
	}
	pending := w.byThread[tid]
	pending.faults = append(pending.faults[max(len(pending.faults)-maxNesting, 0):], found)
	pending.callsLeft = maxHandlerCalls
}

func (w *faultWatch) systemCall(stop *ptrace.Stop) {
	pending, at := w.byThread[stop.TID], &stop.Call
	if pending == nil {
		return
	}
	pending.callsLeft -= stop.CallsBegun()
	for i, fault := range slices.Backward(pending.faults) {
		if at.Stack == fault.stack && at.PC >= fault.first && at.PC <= fault.last {
			w.resumed(fault)
			pending.faults = pending.faults[:i]
			break
		}
	}
	if len(pending.faults) == 0 || pending.callsLeft <= 0 {
		delete(w.byThread, stop.TID)
	}
}

func (w *faultWatch) resumed(fault fault) {
	for _, s := range fault.sites {
		event := w.config.Plan.Events[s.event]
		isPlain := w.config.OnlyTotals && event.Mode == plan.Hits && event.Condition == nil &&
			s.Role == plan.Hit && len(s.Values) == 0 && !s.HeadsLoop
		if isPlain || s.PassesFault {
			w.findings.correct(s.event, -1)
		} else {
			w.findings.noteIn([]site{s}, "the probed instruction faulted and a signal handler resumed it; "+
				"each time, that pass was counted once more")
		}
	}
}
