package main

import (
	"debug/elf"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"utrace/internal/binary/object"
	"utrace/internal/dev/fixture"
)

func init() {
	benchmarks["headline"] = headline
	benchmarks["many-functions"] = manyFunctions
}

// headline times the whole job of counting zsh's z* functions in `zsh -c true`.
func headline(b *bench) {
	zsh := b.copy("zsh")
	offsets := b.functionOffsets(zsh, "z")

	// A detach waits for a grace period or for none, so only a mean is steady.
	// Which it is depends on the run before, so the two do not take turns.
	mean := func(words ...string) (wall time.Duration) {
		const runs = 40
		for range runs {
			wall += b.run(words...).wall / runs
		}
		return wall
	}
	ours := mean(b.utrace, "stat", "-e", zsh+":z*", "--", zsh, "-c", "true")
	floor := mean(b.bare, zsh, offsets, zsh, "-c", "true")
	began := time.Now()
	b.withPerfProbes(zsh, []string{"z*"}, func(events string) {
		b.run("perf", "stat", "-e", events, "--", zsh, "-c", "true")
	})
	perf := time.Since(began)
	bpftrace := b.run("bpftrace", "-e", "uprobe:"+zsh+":z* { @[probe] = count(); }", "-c", zsh+" -c true").wall

	b.figure("utrace stat, mean", milliseconds(ours), "ms")
	b.figure("a bare attach, run and detach, mean", milliseconds(floor), "ms")
	b.figure("perf probe, stat and delete", milliseconds(perf), "ms")
	b.figure("bpftrace", milliseconds(bpftrace), "ms")
	b.atLeast("perf / utrace", ratio(perf, ours), 25, "x")
	b.atLeast("bpftrace / utrace", ratio(bpftrace, ours), 25, "x")
	b.atMost("utrace / bare", ratio(ours, floor), 2, "x")
}

// functionOffsets lists, as bare takes them, the functions with a prefix.
func (b *bench) functionOffsets(path, prefix string) string {
	file, err := object.Open(path)
	b.check(err)
	defer file.Close()
	var offsets []string
	for _, symbol := range file.Symbols() {
		offset, mapped := file.Offset(symbol.Address)
		if mapped && symbol.Type == elf.STT_FUNC && !symbol.Imported && strings.HasPrefix(symbol.Name, prefix) {
			offsets = append(offsets, strconv.FormatUint(offset, 10))
		}
	}
	slices.Sort(offsets)
	return strings.Join(slices.Compact(offsets), ",")
}

// manyFunctions counts every function of a large program, with few descriptors.
func manyFunctions(b *bench) {
	measure := func(functions int) sample {
		flags := []string{fmt.Sprint("-DFUNCTIONS=", functions)}
		program := b.build(fixture.Program{Sources: []string{"bench/many.c"}, Flags: flags})
		s := medianOf(5, func() sample {
			return b.runWithMemory("prlimit", "--nofile=64",
				b.utrace, "stat", "-x,", "-o", "-", "-e", program+":step_*", "--", program)
		})
		if once := strings.Count("\n"+s.stdout, "\n1,"); once != functions {
			b.failf("%d of %d functions were counted once", once, functions)
		}
		return s
	}
	few, many := measure(5_000), measure(50_000)
	b.atMost("5,000 functions, time", milliseconds(few.wall), 500, "ms")
	b.atMost("5,000 functions, memory", few.peakMB, 40, "MB")
	b.atMost("50,000 functions, time", milliseconds(many.wall), 5000, "ms")
	b.atMost("50,000 functions, memory", many.peakMB, 400, "MB")
	b.atMost("50,000 / 5,000, time", ratio(many.wall, few.wall), 10, "x")
	b.atMost("50,000 / 5,000, memory", many.peakMB/few.peakMB, 10, "x")
}
