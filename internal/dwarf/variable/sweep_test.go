package variable_test

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"utrace/internal/binary/linkage"
	"utrace/internal/binary/object"
	"utrace/internal/dev/fixture"
	"utrace/internal/dwarf/debugfile"
	"utrace/internal/dwarf/debuginfo"
	"utrace/internal/dwarf/variable"
	"utrace/internal/fetch"
	"utrace/internal/spec"
)

func load(t testing.TB, path string) (*debuginfo.Data, *variable.Program) {
	t.Helper()
	file, err := object.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	finder := &debugfile.Finder{}
	t.Cleanup(func() { finder.Close(); file.Close() })
	data, err := debuginfo.Load(finder, file, false)
	if err != nil {
		t.Fatal(err)
	}
	return data, variable.NewProgram(data, linkage.New(file, 0))
}

// pair is a variable at a line, as gdb describes it at its breakpoint there.
type pair struct {
	File, Name, Where string
	Line              int
	Address           uint64
}

// TestSweep prints, with -v, the figures that docs/debug-info.md gives.
func TestSweep(t *testing.T) {
	const target = 0.95
	for _, path := range []string{"/lib/x86_64-linux-gnu/libc.so.6", "/usr/bin/python3.11d"} {
		t.Run(path, func(t *testing.T) {
			t.Parallel()
			sampled := fixture.Tool(t, "env", "PAIRS=1000", "gdb", "-nx", "-batch", "-iex", "set debuginfod enabled off",
				"-iex", "set auto-load off", "-x", fixture.Source("dwarf/sample.py"), path)
			data, program := load(t, path)
			s := sweep{data, program, map[string][]*debuginfo.Source{}}
			outcomes := map[string]map[string]int{"located": {}, "entry value": {}}
			totals := map[string]int{}
			for line := range strings.Lines(sampled) {
				var p pair
				if err := json.Unmarshal([]byte(strings.TrimPrefix(line, "PAIR ")), &p); err != nil {
					t.Fatalf("%v in %q", err, line)
				}
				if tally := outcomes[p.Where]; tally != nil {
					tally[cmp.Or(s.whyUnread(p), "read")]++
					totals[p.Where]++
				}
			}
			read, total := 0, 0
			for where, tally := range outcomes {
				read, total = read+tally["read"], total+totals[where]
				t.Logf("%s, %d pairs: %v", where, totals[where], tally)
			}
			share := float64(read) / float64(total)
			t.Logf("of all %d pairs, %d are read: %.1f%%", total, read, 100*share)
			if total < 1000 || share < target || data.Err() != nil {
				t.Errorf("want %.0f%% of at least 1,000 pairs, and no fault: %v", 100*target, data.Err())
			}
			if located := outcomes["located"]["read"]; float64(located) < target*float64(totals["located"]) {
				t.Errorf("only %d of the %d pairs that need no entry value are read", located, totals["located"])
			}
		})
	}
}

type sweep struct {
	data    *debuginfo.Data
	program *variable.Program
	sources map[string][]*debuginfo.Source
}

// whyUnread asks for the variable at the line's site that is nearest to gdb's.
func (s sweep) whyUnread(p pair) string {
	if s.sources[p.File] == nil {
		s.sources[p.File] = s.data.Sources(p.File)
	}
	var points []debuginfo.Point
	for _, source := range s.sources[p.File] {
		points = append(points, source.Passes(p.Line).Points...)
	}
	if len(points) == 0 {
		return "no site"
	}
	distance := func(point debuginfo.Point) int {
		return int(max(point.Address, p.Address) - min(point.Address, p.Address))
	}
	point := slices.MinFunc(points, func(a, b debuginfo.Point) int { return distance(a) - distance(b) })
	operand, err := s.program.At(point).Compile(spec.Value{Identifier: p.Name})
	if err != nil {
		return "not in scope"
	}
	return whyUnread(operand.Value)
}

// whyUnread is "" if any part of the value is read.
func whyUnread(value fetch.Value) string {
	reason := value.Unavailable.Text
	for _, member := range value.Members {
		if reason = whyUnread(member); reason == "" {
			break
		}
	}
	return reason
}
