package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"utrace/internal/backend"
	"utrace/internal/cli/keeper"
	"utrace/internal/cli/signals"
	"utrace/internal/cli/stdio"
	"utrace/internal/run"
	"utrace/internal/run/process"
)

// runFlags are the flags of every command that attaches probes.
type runFlags struct {
	probes  []string
	request run.Request
	plan    *planFlags
	options backend.Options
}

func addRunFlags(flags *pflag.FlagSet) *runFlags {
	r := &runFlags{}
	flags.StringArrayVarP(&r.probes, "event", "e", nil, "a `PROBE`, or several with commas between (repeatable)")
	flags.VarP((*pidsFlag)(&r.request.PIDs), "pid", "p", "trace these running processes: `PID[,PID]`")
	flags.BoolVarP(&r.request.Follow, "follow", "f", false, "with -p, trace present and future descendants too")
	flags.BoolVarP(&r.request.All, "all", "a", false, "trace every process")
	flags.StringVar(&r.request.Cgroup, "cgroup", "", "trace every process in or below the cgroup at `PATH`")
	flags.BoolVarP(&r.request.NoInherit, "no-inherit", "i", false, "leave out the command's descendants")
	flags.BoolVar(&r.request.NoPtrace, "no-ptrace", false,
		"follow descendants without ptrace, for a command that uses it")
	flags.StringVar(&r.request.User, "user", "", "run the command as the user `NAME`")
	flags.VarP(&durationFlag{&r.request.Duration, "s"}, "duration", "d",
		"end the run after `TIME`, such as 10s or 500ms")
	flags.Var((*percentFlag)(&r.request.MaxOverhead), "max-overhead",
		"detach the hottest probes when they cost more than `PERCENT` of a CPU")
	flags.StringVar((*string)(&r.options.Link), "attach", string(backend.AutoLinks),
		"the `KIND` of link: auto, multi or perf")
	r.plan = addPlanFlags(flags)
	flags.BoolVar(&r.options.Raw, "raw", false, "leave the probes' own cost in durations")
	flags.Var(&durationFlag{&r.options.Slower, ""}, "slower",
		"keep only calls that take at least `TIME`; implies --latency")
	r.options.StringLength = backend.DefaultStringLength
	flags.Var(&sizeFlag{&r.options.StringLength, backend.MaxStringLength}, "strlen",
		"read up to `N` bytes of each string")
	r.options.StackSize, r.options.Buffer = backend.DefaultStackSize, backend.DefaultBuffer
	flags.Var(&sizeFlag{&r.options.StackSize, backend.MaxStackSize}, "stack-size",
		"unwind up to `SIZE` bytes of each stack")
	flags.Var(&sizeFlag{&r.options.Buffer, backend.MaxBuffer}, "buffer",
		"the `SIZE` of the ring that printed hits, and stacks, wait in")
	return r
}

// addGroupFlags adds the flags of the commands that count by value.
func (r *runFlags) addGroupFlags(flags *pflag.FlagSet) {
	flags.Var((*keysFlag)(&r.options.By), "by", "also count by these `KEYS`: "+strings.Join(run.GroupKeys, ","))
	flags.StringVar(&r.options.Histogram, "hist", "", "draw a histogram of the value `NAME`, instead of counting by it")
	flags.Var(&sizeFlag{&r.options.Groups, backend.MaxGroupsMemory}, "groups", "make room for `N` groups")
}

// foregroundRun is a run that has the process to itself, and takes its signals.
type foregroundRun struct {
	*run.Run
	interrupted context.Context
	relay       *signals.Relay
	// pipes is empty without a command.
	pipes stdio.Pipes
}

// prepare does all that comes before a run starts. Its caller closes the result.
func (r *runFlags) prepare(command []string) (*foregroundRun, error) {
	probes, err := r.plan.parse(r.probes)
	if err != nil {
		return nil, err
	}
	r.request.Command = command
	process.RaiseFileLimit()
	stdio.KeepClosedForCommands()
	f := &foregroundRun{}
	if len(command) > 0 {
		f.pipes = stdio.InheritedPipes()
	}
	f.Run, err = run.New(run.Config{Probes: probes, Request: r.request, Resolve: r.plan.options(), Gather: r.options})
	if err != nil {
		return nil, err
	}
	for _, note := range f.Plan.Notes {
		warn(note)
	}
	f.interrupted, f.relay, err = signals.Catch(len(command) > 0)
	return f, err
}

func (f *foregroundRun) start(warn func(message string)) (*run.Session, error) {
	return f.Start(f.interrupted, run.Hooks{Warn: warn, Starting: f.relay.To, Keep: keeper.Start})
}

// close comes last, and does not return if Ctrl-C has ended the job and there is
// no error to print. It leaves the run's files to the exit, which is quicker.
func (f *foregroundRun) close(err *error) {
	if f.relay.Close() && (*err == nil || errors.Is(*err, run.ErrInterrupted)) {
		signals.DieOfInterrupt()
	}
}

// finish detaches, with progress on a terminal, and returns the command's status.
func finish(session *run.Session) int {
	const clearLine = "\r\x1b[K"
	shown := false
	return session.Finish(func(closed, total int) {
		switch {
		case !isTerminal(os.Stderr):
		case closed < total:
			fmt.Fprintf(os.Stderr, "%sutrace: detaching, %d of %d links closed", clearLine, closed, total)
			shown = true
		case shown:
			fmt.Fprint(os.Stderr, clearLine)
		}
	})
}
