package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"utrace/internal/binary/index"
	"utrace/internal/plan"
	"utrace/internal/render/format"
	"utrace/internal/resolve"
	"utrace/internal/resolve/locate"
	"utrace/internal/spec"
)

var listCommand = command{
	name:    "list",
	summary: "Show markers, or the sites that a probe resolves to; attaches nothing",
	usage:   "[FLAGS] [PROBE...] [-- COMMAND]",
	examples: `utrace list
		utrace list 'query*'
		utrace list -p 4242
		utrace list 'zsh:z*'
		utrace list --latency libc:qsort
		utrace list 'app:%shop:*' -- ./app`,
	flags: listFlags,
}

// exitNothingFound is list's status when no event matches.
const exitNothingFound = 1

// listing is one run of list.
type listing struct {
	patterns, folders []string
	pids              []int
	output            *outputFlags
	planning          *planFlags
}

func listFlags(flags *pflag.FlagSet) runner {
	l := &listing{}
	flags.StringArrayVarP(&l.patterns, "event", "e", nil, "a `PROBE`, the same as an argument")
	flags.VarP((*pidsFlag)(&l.pids), "pid", "p", "look in the files that the processes `PID,...` map")
	flags.StringArrayVar(&l.folders, "scan", nil,
		"search `DIR` for markers in place of the system's folders (repeatable)")
	l.output, l.planning = addOutputFlags(flags, format.Inspect), addPlanFlags(flags)
	return func(args, command []string) (int, error) {
		l.patterns = append(l.patterns, args...)
		if err := l.output.settleFormat(false); err != nil {
			return 0, err
		}
		return l.output.write(func(w io.Writer) (int, error) { return l.write(w, command) })
	}
}

func (l *listing) write(w io.Writer, command []string) (status int, err error) {
	asJSON := l.output.format == format.JSON
	if len(command) == 0 && len(l.planning.files) == 0 && isMarkerSearch(l.patterns) {
		search := markerSearch{index.Options{Folders: l.folders, NoCache: l.planning.NoCache}, l.pids, asJSON}
		status, err = search.list(w, l.patterns)
		// A word that names no marker of a process may name a function of its program.
		if status != exitNothingFound || len(l.pids) == 0 || !slices.ContainsFunc(l.patterns, isBareWord) {
			return status, err
		}
	}
	if len(l.folders) > 0 {
		return 0, errors.New("--scan searches folders for markers, so a pattern names no file: " +
			"use %NAME or %PROVIDER:NAME")
	}
	scope := locate.Scope{PIDs: l.pids}
	if len(command) > 0 {
		if scope.Command, err = exec.LookPath(command[0]); err != nil {
			return 0, err
		}
	}
	l.planning.Describe = true
	if len(l.patterns)+len(l.planning.files) == 0 {
		l.patterns = []string{"%*"}
	}
	resolved, err := l.planning.build(withPoints(l.patterns), scope)
	switch {
	case errors.Is(err, resolve.ErrNoMatch):
		return exitNothingFound, err
	case err != nil:
		return 0, err
	}
	return 0, printPlan(w, resolved, asJSON)
}

// withPoints makes a bare path ask for every marker. Go's names have slashes too.
func withPoints(patterns []string) []string {
	for i, pattern := range patterns {
		if !strings.Contains(pattern, "/") || strings.Contains(pattern, ":") {
			continue
		}
		if _, err := os.Stat(pattern); err == nil || strings.IndexAny(pattern, "/.~") == 0 {
			patterns[i] = spec.QuoteTarget(pattern) + ":%*"
		}
	}
	return patterns
}

func printPlan(w io.Writer, resolved *plan.Plan, asJSON bool) error {
	for _, note := range resolved.Notes {
		warn(note)
	}
	out := bufio.NewWriter(w)
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	for _, event := range resolved.Events {
		for _, row := range eventRows(event) {
			if !asJSON {
				row.print(out)
			} else if err := encoder.Encode(row); err != nil {
				return fmt.Errorf("cannot write the list: %w", err)
			}
		}
	}
	return out.Flush()
}
