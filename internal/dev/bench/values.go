package main

import (
	"math"
	"os"
	"strconv"

	"utrace/internal/dev/fixture"
)

func init() { benchmarks["buffers"] = buffers }

// buffers compares what a hit costs the target with different values. The probed
// instruction is a nop, whose trap is the cheapest, so the values weigh the most.
func buffers(b *bench) {
	program := b.build(fixture.Program{Sources: []string{"bench/buffers.c"}, Flags: []string{"-O2"}})
	cost := func(subcommand, values string) float64 {
		best := math.Inf(1)
		for range 3 {
			printed := b.run(b.utrace, subcommand, "-o", os.DevNull, "-e", "transmit "+values, "--", program).stdout
			nanoseconds, err := strconv.ParseFloat(printed, 64)
			b.check(err)
			best = min(best, nanoseconds)
		}
		return best
	}
	for _, subcommand := range []string{"stat", "trace"} {
		integer := cost(subcommand, "$arg2")
		b.figure(subcommand+", a hit that reads an integer", integer, "ns")
		b.atMost(subcommand+", 256 bytes / an integer", cost(subcommand, "$arg1:bytes[$arg2]")/integer, 1.5, "x")
		search := cost(subcommand, `if $arg1:bytes[$arg2] ~ "*absent*"`)
		b.figure(subcommand+", a search of 256 bytes / an integer", search/integer, "x")
	}
}
