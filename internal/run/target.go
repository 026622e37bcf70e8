// Package run is one run: it joins a tracer to the processes that it
// traces, and decides when the run ends.
package run

import (
	"errors"
	"slices"
	"time"

	"utrace/internal/run/process"
)

// Request says whom to trace and for how long, as the user put it.
type Request struct {
	// Command is traced, unless processes are named: then it times the run.
	Command []string
	PIDs    []int
	All     bool
	Cgroup  string

	Follow, NoInherit, NoPtrace bool
	User                        string
	Duration                    time.Duration
	// MaxOverhead is a percentage of one CPU, or 0 for no limit.
	MaxOverhead float64
}

// Target is a request whose processes have been found.
type Target struct {
	Request
	commandPath string
	ptraceUse   process.PtraceUse
	user        *process.User
	live        []*process.Live
	cgroup      *process.Cgroup
}

// Find checks a request. It takes hold of live processes at once, so that a pid
// that is reused later cannot be mistaken for them.
func Find(request Request) (t *Target, err error) {
	if err := errors.Join(request.check(), process.CheckProc()); err != nil {
		return nil, err
	}
	t = &Target{Request: request}
	for _, id := range request.PIDs {
		live, err := process.OpenLive(id)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(t.livePIDs(), live.PID) {
			t.live = append(t.live, live)
		}
	}
	if request.Cgroup != "" {
		if t.cgroup, err = process.FindCgroup(request.Cgroup); err != nil {
			return nil, err
		}
	}
	if request.User != "" {
		if t.user, err = process.LookupUser(request.User); err != nil {
			return nil, err
		}
	}
	if len(request.Command) > 0 {
		t.commandPath, err = process.Find(request.Command[0])
		t.ptraceUse = process.PtraceUseOf(t.commandPath)
	}
	return t, err
}

func (r Request) check() error {
	switch {
	case r.TracesCommand() && len(r.Command) == 0:
		return errors.New("nothing to trace: give a command after --, or -p PID, -a or --cgroup PATH")
	case len(r.PIDs) > 0 && (r.All || r.Cgroup != ""):
		return errors.New("-p does not go with -a or --cgroup")
	case r.Follow && r.NoInherit:
		return errors.New("-f follows descendants and -i leaves them out: give one of the two")
	case r.User != "" && len(r.Command) == 0:
		return errors.New("--user needs a command to run")
	case !(r.MaxOverhead >= 0):
		return errors.New("--max-overhead takes a percentage above 0")
	}
	return nil
}

// TracesCommand is false when the processes to trace run already.
func (r Request) TracesCommand() bool { return len(r.PIDs) == 0 && !r.All && r.Cgroup == "" }

// Program is the path of the command that is traced, or "".
func (t *Target) Program() string {
	if !t.TracesCommand() {
		return ""
	}
	return t.commandPath
}

// Processes lists the live processes in whose files short names are looked up.
func (t *Target) Processes() []int {
	switch {
	case t.cgroup != nil:
		return t.cgroup.Processes()
	case t.Follow:
		return withDescendants(t.livePIDs(), func(int) {})
	}
	return t.livePIDs()
}

func (t *Target) livePIDs() (pids []int) {
	for _, live := range t.live {
		pids = append(pids, live.PID)
	}
	return pids
}

// withDescendants visits each process before it looks for its children.
func withDescendants(pids []int, visit func(pid int)) []int {
	for i := 0; i < len(pids); i++ {
		visit(pids[i])
		pids = append(pids, process.Children(pids[i])...)
	}
	return pids
}
