package main

import (
	"errors"
	"math"
	"os"

	"github.com/spf13/pflag"

	"utrace/internal/backend"
	"utrace/internal/cli/output"
	"utrace/internal/plan"
	"utrace/internal/render"
	"utrace/internal/render/format"
	"utrace/internal/run"
)

var traceCommand = command{
	name:    "trace",
	summary: "Print a line for each hit, or for each finished call",
	usage:   "-e PROBE [FLAGS] [-- COMMAND]",
	examples: `utrace trace -e 'libc:getenv name=$arg1:string' -- ls
		utrace trace -e 'app:cart.c:88 total item->name if total > 1000' -- ./app
		utrace trace --tree -e 'app:*' -- ./app
		utrace trace --slower 10ms -f -p 4242 -e 'postgres:%query__start..%query__done sql=$arg1:string'`,
	takesCommand: true,
	flags: func(flags *pflag.FlagSet) runner {
		t := &trace{runFlags: addRunFlags(flags)}
		t.options.Stream = true
		flags.VarP(&sizeFlag{&t.limit, math.MaxInt}, "count", "n", "end the run after `N` events")
		flags.Var(&sizeFlag{&t.options.SampleOneIn, math.MaxInt32}, "sample", "print one hit in `N`")
		flags.BoolVar(&t.options.Announce, "tree", false, "print the calls of each thread nested; implies --latency")
		flags.BoolVar(&t.stack, "stack", false, "print the callers of each hit")
		t.output = addOutputFlags(flags, format.Trace)
		return func(_, command []string) (int, error) { return t.run(command) }
	},
}

// trace is the flags of one trace command.
type trace struct {
	*runFlags
	output *outputFlags
	limit  int
	stack  bool
}

func (t *trace) run(command []string) (status int, err error) {
	if err := t.output.settleFormat(false); err != nil {
		return 0, err
	}
	if t.stack {
		t.options.Stacks = backend.StreamedStacks
	}
	t.plan.Latency = t.plan.Latency || t.options.Announce
	// Other formats have a call's start and duration, from which nesting follows.
	t.options.Announce = t.options.Announce && t.output.format.DrawsTrees
	// A terminal would go on printing what was read ahead long after a ^C.
	t.options.NoReadAhead = t.output.path == "" && isTerminal(os.Stdout)
	prepared, err := t.prepare(command)
	if err != nil {
		return 0, err
	}
	defer prepared.close(&err)
	out, err := output.Open(t.output.path, os.Stdout)
	if err != nil {
		return 0, err
	}
	session, err := prepared.start(warn)
	if err != nil {
		return 0, err
	}
	prepared.pipes.LeaveToCommand(out.File)
	if err = out.Begin(); err == nil {
		err = t.stream(session, t.newWriter(prepared.Plan, session, out), out)
	}
	err = out.End(err)
	status = finish(session)
	if err != nil {
		return 0, err
	}
	return status, nil
}

func (t *trace) stream(session *run.Session, writer render.HitFormat, out output.File) error {
	summary, err := session.Stream(out, writer, uint64(t.limit))
	snapshot, snapshotErr := session.Snapshot()
	if snapshotErr != nil {
		return snapshotErr
	}
	summary.Complete(snapshot)
	if err == nil {
		_, err = out.Write(writer.AppendEnd(nil, summary))
	}
	for _, warning := range render.Warnings(snapshot) {
		warn(warning)
	}
	if !t.output.format.HoldsSummary || err != nil || summary.Lost > 0 {
		warn(render.SummaryText(summary))
	}
	if summary.Lost > 0 && err == nil {
		warn("to lose fewer, raise --buffer, or thin the hits with --sample or a condition")
	}
	if errors.Is(err, run.ErrStalled) {
		return nil
	}
	return err
}

func (t *trace) newWriter(planned *plan.Plan, session *run.Session, out output.File) render.HitFormat {
	return t.output.format.NewHitWriter(format.Stream{
		Events: planned.Events, Start: session.StartTime(), ToTerminal: isTerminal(out.File),
		Stacks: t.stack, Tree: t.options.Announce, Thinned: t.options.Slower > 0 || t.options.SampleOneIn > 1,
	})
}
