package survey

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"time"

	"utrace/internal/host/procfs"
	"utrace/internal/reason"
)

// A debugger and the kernel each save the byte under a breakpoint, to put it back
// later. On one instruction, whoever comes second saves the other's breakpoint.
//
//   - If the debugger came first, it takes our breakpoint out with its own.
//   - If it came second, it puts ours back, which kills the process if the probe
//     is gone by then. So the probes have to stay for as long as the debugger does.

// Debugged is a process with a debugger.
type Debugged struct {
	PID int
	// Debugger has its name and pid.
	Debugger string
}

// debuggerOf takes any tracer for a debugger, unless it is known to set no breakpoints.
func debuggerOf(pid int) (Debugged, bool) {
	tracer, _ := strconv.Atoi(procfs.Status(pid)["TracerPid"])
	if tracer == 0 {
		return Debugged{}, false
	}
	status, own := procfs.Status(tracer), strconv.Itoa(os.Getpid())
	isHarmless := status["Tgid"] == own ||
		slices.Contains([]string{"", "strace", "utrace", "ptrace-agent"}, status["Name"])
	return Debugged{pid, fmt.Sprintf("%s (%s)", status["Name"], status["Tgid"])}, !isHarmless
}

// AwaitUndebugged returns when a process has no debugger, or is gone.
func AwaitUndebugged(pid int) {
	for {
		if _, found := debuggerOf(pid); !found {
			return
		}
		time.Sleep(shortestRest)
	}
}

// debuggerOnProbes also returns the probed files that the process runs: none if
// it has no debugger.
func (s *Survey) debuggerOnProbes(pid int) (Debugged, []*file) {
	d, found := debuggerOf(pid)
	if !found {
		return d, nil
	}
	return d, s.filesRunBy(mappingsOf(pid))
}

func (s *Survey) checkDebugger(pid int, cameFirst bool) {
	d, files := s.debuggerOnProbes(pid)
	if len(files) == 0 {
		return
	}
	s.config.Report.Alert(fmt.Sprintf("the debugger %s is attached to process %d; "+
		"its breakpoints on probed instructions will not stop the process", d.Debugger, pid))
	if !cameFirst {
		return
	}
	for _, f := range files {
		s.config.Report.Gap(f.holds,
			reason.DebuggerAttached.Becausef("the debugger %s was attached before the probes, "+
				"and takes out any that is on one of its earlier breakpoints", d.Debugger))
	}
}
