package run

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"utrace/internal/resolve/locate"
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

func (r Request) check() error {
	switch {
	case len(r.PIDs) > 0 && len(r.Command) > 0 && strings.Trim(r.Command[0], "0123456789") == "":
		return fmt.Errorf("%s would be a command; put commas between the ids of -p, or quotes around them",
			r.Command[0])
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

// target is a request whose processes have been found.
type target struct {
	Request
	commandPath string
	user        *process.User
	live        []*process.Live
	cgroup      *process.Cgroup
}

// findTarget checks a request. It takes hold of live processes at once, so that
// a pid that is reused later cannot be mistaken for them.
func findTarget(request Request) (*target, error) {
	if err := errors.Join(request.check(), process.CheckProc()); err != nil {
		return nil, err
	}
	t := &target{Request: request}
	if err := t.find(); err != nil {
		t.close()
		return nil, err
	}
	return t, nil
}

func (t *target) find() (err error) {
	opened := map[int]bool{}
	for _, id := range t.PIDs {
		live, err := process.OpenLive(id)
		if err != nil {
			return err
		}
		if opened[live.PID] {
			live.Close()
			continue
		}
		opened[live.PID] = true
		t.live = append(t.live, live)
	}
	if t.Cgroup != "" {
		if t.cgroup, err = process.FindCgroup(t.Cgroup); err != nil {
			return err
		}
	}
	if t.User != "" {
		if t.user, err = process.LookupUser(t.User); err != nil {
			return err
		}
	}
	if len(t.Command) > 0 {
		t.commandPath, err = process.Find(t.Command[0])
	}
	return err
}

func (t *target) close() {
	for _, live := range t.live {
		live.Close()
	}
}

// fileScope says among whose files short names are looked up.
func (t *target) fileScope() locate.Scope {
	if t.TracesCommand() {
		return locate.Scope{Command: t.commandPath}
	}
	return locate.Scope{PIDs: t.processes(), Gathered: t.Follow || t.cgroup != nil, Named: t.livePIDs()}
}

// isFixed reports whether no process can join those that are traced.
func (t *target) isFixed() bool { return len(t.live) > 0 && !t.Follow }

// processes lists the live processes that the request covers now, except under All.
func (t *target) processes() []int {
	switch {
	case t.cgroup != nil:
		return t.cgroup.Processes()
	case t.Follow:
		return withDescendants(t.livePIDs(), func(int) {})
	}
	return t.livePIDs()
}

func (t *target) livePIDs() (pids []int) {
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
