package main

import (
	"os"

	"utrace/internal/dev/fixture"
)

func init() { benchmarks["tree"] = tree }

// tree checks that a call costs trace --tree the same at any depth.
func tree(b *bench) {
	calls := b.build(fixture.Program{Sources: []string{"tree/calls.c"}, Flags: []string{"-O2"}})
	at := func(depth string) sample {
		return b.medianRun(3, b.utrace, "trace", "--tree", "-o", os.DevNull, "-e", calls+":recurse",
			"--", calls, "recurse", depth)
	}
	shallow, deep := at("3000"), at("30000")
	b.figure("CPU time at depth 3,000", milliseconds(shallow.cpu), "ms")
	b.figure("CPU time at depth 30,000", milliseconds(deep.cpu), "ms")
	b.atMost("the second / the first", ratio(deep.cpu, shallow.cpu), 10, "x")
}
