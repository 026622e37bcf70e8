package main

import (
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"utrace/internal/plan"
	"utrace/internal/tracer"
)

// addStackFlags adds the flags that size the way of hits from the kernel.
func (r *runFlags) addStackFlags(flags *pflag.FlagSet) {
	r.options.StackSize, r.options.Buffer = tracer.DefaultStackSize, tracer.DefaultBuffer
	flags.Var(&sizeFlag{&r.options.StackSize, tracer.MaxStackSize}, "stack-size", "unwind up to `SIZE` bytes of each stack")
	flags.Var(&sizeFlag{&r.options.Buffer, tracer.MaxBuffer}, "buffer", "the `SIZE` of the ring that printed hits, and stacks, wait in")
}

func (r *runFlags) settleStacks() {
	r.options.Weight = strings.TrimPrefix(r.options.Weight, "$")
	r.options.DebugDirs, r.options.NoDemangle = r.plan.DebugDirs, r.plan.NoDemangle
	if slices.Contains(r.options.By, "stack") {
		r.options.Stacks = tracer.GroupedStacks
	}
	// A kernel return probe overwrites the return address that leads to the caller.
	if r.options.Stacks != tracer.NoStacks && r.plan.Returns == plan.AutoReturns {
		r.plan.Returns = plan.InstructionReturns
	}
}
