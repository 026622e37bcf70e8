package main

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"utrace/internal/render"
	"utrace/internal/render/profile"
	"utrace/internal/result"
)

// profileWriter is nil unless the format is a profile, which covers the whole run.
func (s *stat) profileWriter() func(io.Writer, *result.Snapshot, profile.Measure) error {
	switch s.output.format {
	case "folded":
		return profile.WriteFolded
	case "flamegraph":
		return profile.WriteFlameGraph
	case "pprof":
		return profile.WritePprof
	}
	return nil
}

// checkProfile also adds the --by stack that a profile implies.
func (s *stat) checkProfile() error {
	switch format := s.output.format; {
	case s.profileWriter() == nil:
		return nil
	case s.interval > 0 || s.top > 0:
		return fmt.Errorf("--format %s covers every stack of the whole run, so it does not go with -I or --top", format)
	case format != "folded" && s.output.goesToTerminal(os.Stderr):
		return fmt.Errorf("--format %s is not for a terminal: add -o FILE", format)
	case !slices.Contains(s.options.By, "stack"):
		s.options.By = append(s.options.By, "stack")
	}
	return nil
}

func (s *stat) reportProfile() error {
	for _, warning := range render.Warnings(s.total) {
		warn(warning)
	}
	timed := slices.ContainsFunc(s.total.Events, func(e result.Event) bool { return e.Latency != nil })
	measure := profile.Measure{Value: strings.TrimPrefix(s.options.Weight, "$"), Latency: timed}
	return s.profileWriter()(s.out, s.total, measure)
}
