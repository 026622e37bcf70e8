package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"

	"github.com/spf13/pflag"

	"utrace/internal/index"
	"utrace/internal/locate"
	"utrace/internal/plan"
	"utrace/internal/safefile"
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

func listFlags(flags *pflag.FlagSet) runner {
	events := flags.StringArrayP("event", "e", nil, "a `PROBE`, the same as an argument")
	pids := flags.IntSliceP("pid", "p", nil, "look in the files that the processes `PID,...` map")
	folders := flags.StringArray("scan", nil, "search `DIR` for markers in place of the system's folders (repeatable)")
	asJSON := flags.BoolP("json", "j", false, "write one JSON object for each event")
	output := flags.StringP("output", "o", "-", "write to `FILE`")
	planning := addPlanFlags(flags)
	return func(args, command []string) (int, error) {
		patterns := append(*events, args...)
		return withOutput(*output, func(w io.Writer) (int, error) {
			if len(command) == 0 && isMarkerSearch(patterns) {
				return markerSearch{index.Options{Folders: *folders, NoCache: planning.NoCache}, *pids, *asJSON}.list(w, patterns)
			}
			if len(*folders) > 0 {
				return 0, errors.New("--scan searches folders for markers, so a pattern names no file: use %NAME or %PROVIDER:NAME")
			}
			scope := locate.Scope{PIDs: *pids}
			if len(command) > 0 {
				var err error
				if scope.Command, err = exec.LookPath(command[0]); err != nil {
					return 0, err
				}
			}
			planning.Describe = true
			resolved, err := planning.build(withPoints(patterns), scope)
			if errors.Is(err, plan.ErrNoMatch) {
				return exitNothingFound, err
			}
			if err != nil {
				return 0, err
			}
			return 0, printPlan(w, resolved, *asJSON)
		})
	}
}

// withPoints makes a bare path, or no pattern at all, ask for every marker.
func withPoints(patterns []string) []string {
	if len(patterns) == 0 {
		return []string{"%*"}
	}
	for i, pattern := range patterns {
		if _, err := spec.Parse(pattern); errors.Is(err, spec.ErrNoTarget) && strings.Contains(pattern, "/") && !strings.Contains(pattern, ":") {
			patterns[i] = spec.QuoteTarget(pattern) + ":%*"
		}
	}
	return patterns
}

func withOutput(path string, write func(io.Writer) (int, error)) (int, error) {
	if path == "-" {
		return write(os.Stdout)
	}
	file, err := safefile.Open(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o666)
	if err != nil {
		return 0, err
	}
	status, err := write(file)
	return status, errors.Join(err, file.Close())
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
