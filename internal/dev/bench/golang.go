package main

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"utrace/internal/dev/fixture"
)

func init() { benchmarks["goerror"] = goError }

// goError compares a hit that reads the text of a Go error with one that reads an integer.
func goError(b *bench) {
	program := b.build(fixture.Program{Compiler: "go", Sources: []string{"golang/bench/main.go"}})
	output := filepath.Join(b.folder, "report")
	cost := func(subcommand, value string) float64 {
		var costs []float64
		for range 3 {
			printed := b.run(b.utrace, subcommand, "-o", output, "-e", program+":main.report "+value, "--", program).stdout
			nanoseconds, err := strconv.ParseFloat(strings.TrimSpace(printed), 64)
			b.check(err)
			costs = append(costs, nanoseconds)
		}
		return slices.Min(costs)
	}
	for _, subcommand := range []string{"stat", "trace"} {
		integer, text := cost(subcommand, "n"), cost(subcommand, "err")
		if b.countLinesWith(output, "body: unexpected EOF") == 0 {
			b.failf("%s did not show the error's text", subcommand)
		}
		b.figure(subcommand+", a hit that reads an integer", integer, "ns")
		b.figure(subcommand+", a hit that reads an error's text", text, "ns")
		b.atMost(subcommand+", error / integer", text/integer, 1.5, "x")
	}
}
