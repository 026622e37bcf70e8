package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"utrace/internal/backend"
	"utrace/internal/backend/uprobe"
	"utrace/internal/resolve/locate"
	"utrace/internal/run"
	"utrace/internal/run/process"
)

// runFlags are the flags of every command that attaches probes.
type runFlags struct {
	probes  []string
	request run.Request
	plan    *planFlags
	options backend.Options
	// onlyCounts is set by a command that reports no single hits.
	onlyCounts bool
}

func addRunFlags(flags *pflag.FlagSet) *runFlags {
	r := &runFlags{}
	flags.StringArrayVarP(&r.probes, "event", "e", nil, "a `PROBE`, or several with commas between (repeatable)")
	flags.VarP((*pidsFlag)(&r.request.PIDs), "pid", "p", "trace these running processes: `PID[,PID]`")
	flags.BoolVarP(&r.request.Follow, "follow", "f", false, "with -p, trace present and future descendants too")
	flags.BoolVarP(&r.request.All, "all", "a", false, "trace every process")
	flags.StringVar(&r.request.Cgroup, "cgroup", "", "trace every process in or below the cgroup at `PATH`")
	flags.BoolVarP(&r.request.NoInherit, "no-inherit", "i", false, "leave out the command's descendants")
	flags.BoolVar(&r.request.NoPtrace, "no-ptrace", false, "follow descendants without ptrace, for a command that uses it")
	flags.StringVar(&r.request.User, "user", "", "run the command as the user `NAME`")
	flags.VarP(&durationFlag{&r.request.Duration, "s"}, "duration", "d", "end the run after `TIME`, such as 10s or 500ms")
	flags.Var((*percentFlag)(&r.request.MaxOverhead), "max-overhead", "detach the hottest probes when they cost more than `PERCENT` of a CPU")
	flags.StringVar((*string)(&r.options.Link), "attach", string(backend.AutoLinks), "the `KIND` of link: auto, multi or perf")
	r.plan = addPlanFlags(flags)
	flags.BoolVar(&r.options.Raw, "raw", false, "leave the probes' own cost in durations")
	flags.Var(&durationFlag{&r.options.Slower, ""}, "slower", "keep only calls that take at least `TIME`; implies --latency")
	r.options.StringLength = backend.DefaultStringLength
	flags.Var(&sizeFlag{&r.options.StringLength, backend.MaxStringLength}, "strlen", "read up to `N` bytes of each string")
	r.addStackFlags(flags)
	return r
}

// addGroupFlags adds the flags of the commands that count by value.
func (r *runFlags) addGroupFlags(flags *pflag.FlagSet) {
	flags.StringSliceVar(&r.options.By, "by", nil, "also count by these `KEYS`: "+strings.Join(groupKeys, ","))
	flags.StringVar(&r.options.Histogram, "hist", "", "draw a histogram of the value `NAME`, instead of counting by it")
	flags.Var(&sizeFlag{&r.options.Groups, backend.MaxGroupsMemory}, "groups", "make room for `N` groups")
}

var groupKeys = []string{"pid", "tid", "comm", "site", "stack"}

// prepare does all that comes before a run. Its caller closes the Signals.
func (r *runFlags) prepare(command []string) (config run.Config, err error) {
	if len(r.probes) == 0 {
		return config, errors.New("no probe: name one with -e, as in -e 'zsh:z*'")
	}
	for i, key := range r.options.By {
		if !slices.Contains(groupKeys, key) {
			return config, fmt.Errorf("--by takes %s, not %q; a value is counted by when the probe names it", strings.Join(groupKeys, ", "), key)
		}
		if slices.Index(r.options.By, key) < i {
			return config, fmt.Errorf("--by has %s twice", key)
		}
	}
	if len(r.request.PIDs) > 0 && len(command) > 0 && strings.Trim(command[0], "0123456789") == "" {
		return config, fmt.Errorf("%s would be a command; put commas between the ids of -p, or quotes around them", command[0])
	}
	r.options.Histogram = strings.TrimPrefix(r.options.Histogram, "$")
	r.plan.Latency = r.plan.Latency || r.options.Slower > 0
	r.options.NoCache = r.plan.NoCache
	r.request.Command = command
	r.settleStacks()

	config = run.Config{Load: uprobe.Load, Options: r.options, Warn: warn}
	if config.Target, err = run.Find(r.request); err != nil {
		return config, err
	}
	if config.Options.Link, err = uprobe.ChooseLinks(r.options.Link); err != nil {
		return config, err
	}
	r.plan.FaultsWatched = r.onlyCounts && len(r.options.By) == 0 && config.Target.WatchesFaults(config.Options.Link)
	scope := locate.Scope{Command: config.Target.Program(), PIDs: config.Target.Processes(), Gathered: r.request.Follow || r.request.Cgroup != ""}
	if config.Plan, err = r.plan.build(r.probes, scope); err != nil {
		return config, err
	}
	for _, note := range config.Plan.Notes {
		warn(note)
	}
	config.Signals, err = process.CatchSignals(len(command) > 0)
	return config, err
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
