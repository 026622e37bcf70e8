package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"utrace/internal/dev/fixture"
)

func init() {
	benchmarks["placement"] = placement
	benchmarks["count"] = countCost
}

// ownTime is the nanoseconds that a workload prints about itself, which leave
// out attaching and detaching. A tracer may print other lines around them.
func (b *bench) ownTime(words ...string) float64 {
	output := b.run(words...).stdout
	for line := range strings.Lines(output) {
		first, _, _ := strings.Cut(strings.TrimSpace(line), " ")
		if nanoseconds, err := strconv.ParseFloat(first, 64); err == nil {
			return nanoseconds
		}
	}
	b.failf("%s printed no time: %.300s", words[0], output)
	return 0
}

// leastOwnTimes runs the commands in turns, so that all meet the same noise.
func (b *bench) leastOwnTimes(rounds int, commands ...[]string) []float64 {
	least := make([]float64, len(commands))
	for round := range rounds {
		for i, command := range commands {
			if t := b.ownTime(command...); round == 0 || t < least[i] {
				least[i] = t
			}
		}
	}
	return least
}

// quietly is `utrace stat` with its report in a file.
func (b *bench) quietly(workload []string, args ...string) []string {
	stat := []string{b.utrace, "stat", "-j", "-o", filepath.Join(b.folder, "stat.json")}
	return slices.Concat(stat, args, []string{"--"}, workload)
}

func jsonLines[Row any](b *bench, text string) (rows []Row) {
	for line := range strings.Lines(text) {
		var row Row
		b.check(json.Unmarshal([]byte(line), &row))
		rows = append(rows, row)
	}
	return rows
}

// placement compares the time that counting every function adds, with probes
// where utrace puts them and on first instructions.
func placement(b *bench) {
	zsh := b.copy("zsh")
	b.comparePlacements("zsh", 0.5, zsh, zsh, "-f", fixture.Source("place/loop.zsh"), "500")

	// Debian builds libstdc++ with -fcf-protection.
	library := b.copy("/usr/lib/x86_64-linux-gnu/libstdc++.so.6")
	streams := b.build(fixture.Program{Compiler: "g++", Sources: []string{"place/streams.cc"}, Flags: []string{"-O2"}})
	b.comparePlacements("libstdc++", 0.4, library,
		"/usr/bin/env", "LD_LIBRARY_PATH="+filepath.Dir(library), streams, "2000")

	workload := b.build(fixture.Program{Compiler: "go", Sources: []string{"place/workload/main.go"}})
	b.comparePlacements("Go", 0.4, workload, workload, "40")
}

func (b *bench) comparePlacements(name string, target float64, file string, workload ...string) {
	times := b.leastOwnTimes(5, workload, b.quietly(workload, "--no-inlines", "-e", file+":*"),
		slices.Concat([]string{b.bare, file, b.functionOffsets(file, "")}, workload))
	untraced, ours, first := times[0], times[1]-times[0], times[2]-times[0]
	b.figure(name+", all functions: added by utrace", ours/1e6, "ms")
	b.figure(name+": by an empty program on first instructions", first/1e6, "ms")
	b.atMost(name+": utrace / first instructions", ours/first, target, "x")

	// The peers need about 0.1 s to remove each probe.
	alias := filepath.Join(b.newFolder(), "probed") // bpftrace cannot spell "c++"
	b.check(os.Link(file, alias))
	var probes, uprobes, definitions []string
	for i, f := range b.hottest(40) {
		probes = append(probes, "-e", f.Event)
		uprobes = append(uprobes, fmt.Sprintf("uprobe:%s:%#x", alias, f.address))
		definitions = append(definitions, fmt.Sprintf("f%d=%#x", i, f.offset))
	}
	ours = b.leastOwnTimes(3, b.quietly(workload, append(probes, "--no-inlines")...))[0] - untraced
	script := strings.Join(uprobes, ",") + " { @ = count(); }"
	bpftrace := b.ownTime("bpftrace", "--unsafe", "-e", script, "-c", strings.Join(workload, " ")) - untraced
	b.figure(name+", 40 hottest: utrace / bpftrace", ours/bpftrace, "x")
	b.withPerfProbes(file, definitions, func(events string) {
		perf := b.ownTime(slices.Concat([]string{"perf", "stat", "-e", events, "--"}, workload)...) - untraced
		b.figure(name+", 40 hottest: utrace / perf", ours/perf, "x")
	})
}

// countedFunction is a row of stat's JSON, with the place of its function.
type countedFunction struct {
	Event           string
	Count           int64
	address, offset int64
}

func (b *bench) lastReport() string {
	text, err := os.ReadFile(filepath.Join(b.folder, "stat.json"))
	b.check(err)
	return string(text)
}

// hottest returns functions of the last report, with their first instructions.
func (b *bench) hottest(n int) (functions []countedFunction) {
	rows := jsonLines[countedFunction](b, b.lastReport())
	slices.SortStableFunc(rows, func(x, y countedFunction) int { return cmp.Compare(y.Count, x.Count) })
	type listing struct {
		Sites []struct{ Address, Offset, Moved int64 }
	}
	for _, f := range rows {
		sites := jsonLines[listing](b, b.run(b.utrace, "list", "-j", "--no-inlines", f.Event).stdout)[0].Sites
		f.address, f.offset = sites[0].Address-sites[0].Moved, sites[0].Offset-sites[0].Moved
		isAlias := func(other countedFunction) bool { return other.address == f.address }
		if len(sites) == 1 && !slices.ContainsFunc(functions, isAlias) {
			functions = append(functions, f)
			if len(functions) == n {
				break
			}
		}
	}
	return functions
}

func (b *bench) buildSpin() string {
	return b.build(fixture.Program{Sources: []string{"place/spin.c"}, Flags: []string{"-O2"}})
}

// countCost compares a count with an empty program, on an instruction that the
// kernel emulates.
func countCost(b *bench) {
	spin := b.buildSpin()
	var commands [][]string
	for _, threads := range []string{"1", "2"} {
		workload := []string{spin, "0", "50000", threads}
		commands = append(commands, b.quietly(workload, "-e", spin+":pushes"),
			slices.Concat([]string{b.bare, spin, b.functionOffsets(spin, "pushes")}, workload))
	}
	times := b.leastOwnTimes(15, commands...)
	b.figure("a counted hit", times[0], "ns")
	b.figure("a hit of an empty program", times[1], "ns")
	b.atMost("count / empty", times[0]/times[1], 1.05, "x")
	b.figure("two threads / one, empty", times[3]/times[1], "x")
	b.atMost("two threads / one, count over empty", times[2]/times[0]/(times[3]/times[1]), 1.05, "x")
}
