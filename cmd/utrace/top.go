package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"utrace/internal/backend"
	"utrace/internal/cli/output"
	"utrace/internal/render/format"
	"utrace/internal/render/top"
	"utrace/internal/run"
)

var topCommand = command{
	name:    "top",
	summary: "Show rates, counts and latencies as a live table",
	usage:   "-e PROBE [FLAGS] [-- COMMAND]",
	examples: `utrace top -e 'postgres:%*' -f -p 4242
		utrace top --latency -e 'server:main.*' -p 4242
		utrace top -e 'libc:malloc bytes=$arg1' --hist bytes -- make`,
	takesCommand: true,
	flags: func(flags *pflag.FlagSet) runner {
		s := &stat{runFlags: addRunFlags(flags), repeat: 1, interval: time.Second}
		s.addGroupFlags(flags)
		flags.IntVar(&s.top, "top", 0, "in a report, show the `N` most frequent groups")
		flags.VarP(&durationFlag{&s.interval, "ms"}, "interval-print", "I", "update every `MS` milliseconds")
		flags.StringVarP(&s.separator, "field-separator", "x", "", "write CSV with `SEP` between the fields")
		s.output = addOutputFlags(flags, format.Top)
		return func(_, command []string) (int, error) { return runTop(s, command) }
	},
}

// runTop is stat -I unless there is a terminal to draw on.
func runTop(s *stat, command []string) (status int, err error) {
	if err := s.check(command); err != nil {
		return 0, err
	}
	if s.output.path != "" || s.output.format != format.Table || !top.IsInteractive(os.Stdin, os.Stdout) {
		s.output.path = cmp.Or(s.output.path, "-")
		return s.run(command)
	}
	s.options.Stacks = backend.RequestedStacks
	prepared, err := s.prepare(command)
	if err != nil {
		return 0, err
	}
	defer prepared.close(&err)
	aside, err := top.NewAside()
	if err != nil {
		return 0, err
	}
	defer aside.Close()
	var session *run.Session
	err = aside.Divert(func() (err error) {
		session, err = prepared.start(aside.Warn)
		return err
	})
	if err != nil {
		return 0, err
	}
	var onDemand top.StackSource
	if !slices.Contains(s.options.By, "stack") {
		onDemand = session.Stacks()
	}
	err = top.Show(session, onDemand, aside, describeTarget(s.request), s.interval)
	quit := session.Quit()
	aside.Replay(os.Stdout)
	for _, warning := range aside.Warnings() {
		warn(warning)
	}
	if err == nil {
		s.out, s.interval = output.File{File: os.Stdout}, 0
		if s.total, err = session.Snapshot(); err == nil {
			_ = s.reportTotal() // If the terminal is gone, nobody is left to tell.
		}
	}
	status = finish(session)
	aside.Replay(os.Stdout)
	if err != nil || quit {
		return 0, err
	}
	return status, nil
}

func describeTarget(request run.Request) string {
	switch {
	case request.TracesCommand():
		return strings.Join(request.Command, " ")
	case len(request.PIDs) > 0:
		return "pid " + strings.Trim(fmt.Sprint(request.PIDs), "[]")
	case request.Cgroup != "":
		return "cgroup " + request.Cgroup
	}
	return "every process"
}
