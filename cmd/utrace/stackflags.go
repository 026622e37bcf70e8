package main

import (
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"utrace/internal/backend"
	"utrace/internal/resolve"
)

// addStackFlags adds the flags that size the way of hits from the kernel.
func (r *runFlags) addStackFlags(flags *pflag.FlagSet) {
	r.options.StackSize, r.options.Buffer = backend.DefaultStackSize, backend.DefaultBuffer
	flags.Var(&sizeFlag{&r.options.StackSize, backend.MaxStackSize}, "stack-size", "unwind up to `SIZE` bytes of each stack")
	flags.Var(&sizeFlag{&r.options.Buffer, backend.MaxBuffer}, "buffer", "the `SIZE` of the ring that printed hits, and stacks, wait in")
}

func (r *runFlags) settleStacks() {
	r.options.Weight = strings.TrimPrefix(r.options.Weight, "$")
	r.options.DebugDirs, r.options.NoDemangle = r.plan.DebugDirs, r.plan.NoDemangle
	if slices.Contains(r.options.By, "stack") {
		r.options.Stacks = backend.GroupedStacks
	}
	// A kernel return probe overwrites the return address that leads to the caller.
	if r.options.Stacks != backend.NoStacks && r.plan.Returns == resolve.AutoReturns {
		r.plan.Returns = resolve.InstructionReturns
	}
}
