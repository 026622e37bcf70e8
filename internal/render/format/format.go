// Package format is the registry of output formats. Flags, help, completion and
// the commands all go by it, so a new format is one entry here and its writer.
package format

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"utrace/internal/render"
	"utrace/internal/render/profile"
	"utrace/internal/result"
)

// Command is a set of utrace's commands.
type Command uint

// The commands that take --format.
const (
	Stat Command = 1 << iota
	Top
	Trace
	// Inspect stands for the commands that trace nothing, and print rows of their own.
	Inspect
)

// Format is one way to write results.
type Format struct {
	Name     string
	Commands Command
	// NeedsStacks marks a profile: it groups the hits of a whole run by their stacks.
	NeedsStacks bool
	// SuitsTerminal is false for what only another program can read.
	SuitsTerminal bool
	// DrawsTrees marks a format that nests calls, and so needs their entries as hits.
	DrawsTrees bool
	// HoldsSummary marks a format whose trace ends with every figure of the summary.
	HoldsSummary bool

	// A format has writeRows, for stat and top, or writeProfile, or neither.
	writeRows    func(render.Stat, Options) []byte
	writeProfile func(io.Writer, *result.Snapshot, profile.Measure) error
	// appendFooter ends the rows with the notes on the whole run.
	appendFooter func(render.Stat, []byte) []byte
	newHitWriter func(Stream) render.HitFormat
}

// The formats that flags of their own choose, or that none does.
var (
	Table = &Format{
		Name: "table", Commands: Stat | Top | Trace | Inspect, SuitsTerminal: true, DrawsTrees: true,
		writeRows: tableRows, appendFooter: render.Stat.AppendFooter, newHitWriter: textHits,
	}
	JSON = &Format{
		Name: "json", Commands: Stat | Top | Trace | Inspect, SuitsTerminal: true, HoldsSummary: true,
		writeRows: jsonRows, newHitWriter: jsonHits,
	}
	CSV = &Format{
		Name: "csv", Commands: Stat | Top | Trace, SuitsTerminal: true,
		writeRows: csvRows, newHitWriter: csvHits,
	}
)

// all is in the order in which help names them.
var all = []*Format{
	Table, JSON, CSV,
	{Name: "folded", Commands: Stat, NeedsStacks: true, SuitsTerminal: true, writeProfile: profile.WriteFolded},
	{Name: "flamegraph", Commands: Stat, NeedsStacks: true, writeProfile: profile.WriteFlameGraph},
	{Name: "pprof", Commands: Stat, NeedsStacks: true, writeProfile: profile.WritePprof},
	{Name: "perfetto", Commands: Trace, SuitsTerminal: true, newHitWriter: perfettoHits},
}

// Names lists the formats that the command takes, for people.
func (c Command) Names() string {
	var names []string
	for _, f := range all {
		if f.Commands&c != 0 {
			names = append(names, f.Name)
		}
	}
	return strings.Join(names, ", ")
}

// Find returns the command's format of that name.
func (c Command) Find(name string) (*Format, error) {
	i := slices.IndexFunc(all, func(f *Format) bool { return f.Name == name && f.Commands&c != 0 })
	if i < 0 {
		return nil, fmt.Errorf("--format takes %s here, not %q", c.Names(), name)
	}
	return all[i], nil
}
