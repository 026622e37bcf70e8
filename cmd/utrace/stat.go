package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"utrace/internal/cli/output"
	"utrace/internal/render"
	"utrace/internal/render/format"
	"utrace/internal/result"
	"utrace/internal/run"
)

var statCommand = command{
	name:    "stat",
	summary: "Count hits, count them by their values, or time calls",
	usage:   "-e PROBE [FLAGS] [-- COMMAND]",
	examples: `utrace stat -e 'zsh:z*' -- zsh -c true
		utrace stat -e 'libc:getenv name=$arg1:string' -- ls
		utrace stat -e 'libc:malloc bytes=$arg1' --hist bytes -- ls
		utrace stat -e 'libc:malloc bytes=$arg1' --weight bytes --format flamegraph -o malloc.svg -- ls
		utrace stat --latency -e 'libc:read,libc:write' -p 4242 -d 10s
		utrace stat -I 1000 -x, -e 'postgres:%query__start' -f -p 4242`,
	takesCommand: true,
	flags: func(flags *pflag.FlagSet) runner {
		s := &stat{runFlags: addRunFlags(flags), repeat: 1}
		s.addGroupFlags(flags)
		flags.StringVar(&s.options.Weight, "weight", "",
			"sum the value `NAME`, instead of counting by it; profiles are then scaled by it")
		flags.IntVar(&s.top, "top", 0, "show the `N` most frequent groups (default: 10 in a table, else all)")
		flags.VarP(&durationFlag{&s.interval, "ms"}, "interval-print", "I", "report every `MS` milliseconds")
		flags.IntVarP(&s.repeat, "repeat", "r", 1, "run the command `N` times, and report the mean")
		flags.StringVarP(&s.separator, "field-separator", "x", "", "write CSV with `SEP` between the fields")
		s.output = addOutputFlags(flags, format.Stat)
		return func(_, command []string) (int, error) { return s.run(command) }
	},
}

// stat is the flags and the state of one stat command.
type stat struct {
	*runFlags
	output      *outputFlags
	top, repeat int
	interval    time.Duration
	separator   string

	out output.File
	// total sums the runs so far, and counts holds the counts of each.
	total  *result.Snapshot
	counts []result.Counts
}

func (s *stat) check(command []string) error {
	switch {
	case s.top < 0:
		return errors.New("--top takes a number above 0")
	case s.repeat < 1:
		return errors.New("-r takes a number above 0")
	case s.repeat > 1 && len(command) == 0:
		return errors.New("-r repeats a command: give one after --")
	case s.repeat > 1 && s.interval > 0:
		return errors.New("-r does not go with -I")
	case s.interval > 0 && s.interval < time.Millisecond:
		return errors.New("-I takes at least 1 millisecond")
	}
	if s.separator == `\t` {
		s.separator = "\t"
	}
	if err := s.output.settleFormat(s.separator != ""); err != nil {
		return err
	}
	return s.checkFormat()
}

// checkFormat also adds the --by stack that a profile implies.
func (s *stat) checkFormat() error {
	switch f := s.output.format; {
	case f.NeedsStacks && (s.interval > 0 || s.top > 0):
		return fmt.Errorf("--format %s covers every stack of the whole run, so it does not go with -I or --top", f.Name)
	case !f.SuitsTerminal && s.output.goesToTerminal(os.Stderr):
		return fmt.Errorf("--format %s is not for a terminal: add -o FILE", f.Name)
	case f.NeedsStacks && !slices.Contains(s.options.By, "stack"):
		s.options.By = append(s.options.By, "stack")
	}
	return nil
}

func (s *stat) run(command []string) (status int, err error) {
	if err := s.check(command); err != nil {
		return 0, err
	}
	prepared, err := s.prepare(command)
	if err != nil {
		return 0, err
	}
	defer prepared.close(&err)
	if s.out, err = output.Open(s.output.path, os.Stderr); err != nil {
		return 0, err
	}
	for done := false; !done; {
		session, err := prepared.start(warn)
		if errors.Is(err, run.ErrInterrupted) && s.total != nil {
			return status, s.out.End(s.reportTotal())
		}
		if err != nil {
			return 0, errors.Join(err, s.reportTotal())
		}
		if len(s.counts) == s.repeat-1 {
			prepared.pipes.LeaveToCommand(s.out.File)
		}
		err = s.watch(session)
		// The report comes before the detach, which can be slow.
		done = err != nil || len(s.counts) == s.repeat || session.Interrupted()
		if done {
			if err == nil {
				err = s.reportTotal()
			}
			err = s.out.End(err)
			// A detach mostly waits 0.1 s if anything has the file mapped, and
			// otherwise not at all. Stacks are read until the detach.
			if !slices.Contains(s.options.By, "stack") {
				session.End()
				prepared.Close()
			}
		}
		status = finish(session)
		if err != nil {
			return 0, err
		}
	}
	return status, nil
}

// watch reports the intervals of one run, and adds it to the total.
func (s *stat) watch(session *run.Session) error {
	if err := s.out.Begin(); err != nil {
		return err
	}
	var ticks <-chan time.Time
	if s.interval > 0 {
		ticks = time.Tick(s.interval)
	}
	var latest *result.Snapshot
	for ended := false; !ended; {
		select {
		case <-ticks:
		case <-session.Ended():
			ended = true
		}
		snapshot, err := session.Snapshot()
		if err == nil && !ended && s.isLastInterval(session, snapshot.Elapsed) {
			ticks = nil
			continue
		}
		if err == nil && s.interval > 0 {
			err = s.writeEvents(render.Stat{Snapshot: snapshot.Since(latest), IntervalEnd: snapshot.Elapsed})
		}
		if err != nil {
			return err
		}
		latest = snapshot
	}

	s.counts = append(s.counts, latest.Counts())
	if s.total == nil {
		s.total = latest
	} else {
		s.total.Add(latest)
	}
	return nil
}

// isLastInterval reports whether the run ends so soon after elapsed that a further
// interval would show only a false zero.
func (s *stat) isLastInterval(session *run.Session, elapsed time.Duration) bool {
	select {
	case <-session.Ended():
		return true
	default:
		return s.request.Duration > 0 && s.request.Duration-elapsed < s.interval/10
	}
}

func (s *stat) reportTotal() error {
	if s.total == nil {
		return nil
	}
	for _, note := range s.output.format.Omitted(s.total) {
		warn(note)
	}
	total := render.Stat{Snapshot: s.total, Runs: s.counts}
	if s.interval == 0 {
		if err := s.writeEvents(total); err != nil {
			return err
		}
	}
	return s.output.format.WriteFooter(s.out, total)
}

func (s *stat) writeEvents(events render.Stat) error {
	events.Top = s.top
	options := format.Options{Separator: s.separator, Weight: strings.TrimPrefix(s.options.Weight, "$")}
	return s.output.format.WriteEvents(s.out, events, options)
}
