package main

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/pflag"

	"utrace/internal/backend/uprobe/kernel"
	"utrace/internal/plan"
	"utrace/internal/resolve"
	"utrace/internal/resolve/locate"
	"utrace/internal/spec"
)

// planFlags are the flags that decide which sites a probe gets.
type planFlags struct {
	resolve.Options
	// files hold further probes.
	files []string
}

func addPlanFlags(flags *pflag.FlagSet) *planFlags {
	p := &planFlags{}
	flags.StringArrayVar(&p.files, "probes", nil, "read one probe from each line of `FILE`, or of - (repeatable)")
	flags.StringArrayVar(&p.Exclude, "exclude", nil, "leave out the events whose names match `GLOB` (repeatable)")
	flags.BoolVar(&p.Latency, "latency", false, "time each call, from its entry to its return")
	flags.Var((*returnsFlag)(&p.Returns), "returns",
		"see returns through `KIND` of probe: auto, instructions or kernel")
	flags.BoolVar(&p.NoInlines, "no-inlines", false, "leave out the inlined copies of functions")
	flags.BoolVar(&p.Placement.NoMove, "no-move", false, "probe the very address, also where a later one is cheaper")
	flags.BoolVar(&p.NoDemangle, "no-demangle", false, "print C++ and Rust names as the linker has them")
	flags.StringArrayVar(&p.DebugDirs, "debug-dir", nil, "also look for debug files in `DIR` (repeatable)")
	flags.StringArrayVar(&p.SourceDirs, "source", nil, "also look for source files in `DIR` (repeatable)")
	flags.BoolVar(&p.NoCache, "no-cache", false, "neither read nor write the caches of markers and of what a hit costs")
	return p
}

// build parses and resolves probes that are not going to be attached.
func (p *planFlags) build(probeTexts []string, scope locate.Scope) (*plan.Plan, error) {
	probes, err := p.parse(probeTexts)
	if err != nil {
		return nil, err
	}
	options := p.options()
	options.Scope, options.Placement.Costs = scope, kernel.Host().Assess
	return resolve.Build(probes, options)
}

// parse returns the probes of -e, then those of --probes.
func (p *planFlags) parse(texts []string) (probes []spec.Probe, err error) {
	for _, text := range texts {
		parsed, err := spec.Parse(text)
		if err != nil {
			return nil, err
		}
		probes = append(probes, parsed...)
	}
	for _, path := range p.files {
		parsed, err := parseProbeFile(path)
		if err != nil {
			return nil, err
		}
		probes = append(probes, parsed...)
	}
	return probes, nil
}

func parseProbeFile(path string) ([]spec.Probe, error) {
	if path == "-" {
		return spec.ParseFile("standard input", os.Stdin)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("--probes: %w", err)
	}
	defer file.Close()
	return spec.ParseFile(path, file)
}

func (p *planFlags) options() resolve.Options {
	options := p.Options
	if isTerminal(os.Stderr) {
		options.Progress = os.Stderr
	}
	return options
}

// returnsFlag is a pflag.Value.
type returnsFlag resolve.ReturnProbes

var returnsNames = [...]string{
	resolve.AutoReturns: "auto", resolve.InstructionReturns: "instructions", resolve.KernelReturns: "kernel",
}

func (r *returnsFlag) String() string { return returnsNames[*r] }

func (r *returnsFlag) Type() string { return "string" }

func (r *returnsFlag) Set(name string) error {
	i := slices.Index(returnsNames[:], name)
	if i < 0 {
		return errors.New("expected auto, instructions or kernel")
	}
	*r = returnsFlag(i)
	return nil
}
