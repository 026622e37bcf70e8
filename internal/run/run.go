// Package run takes probes, a scope and options to results. Every front end
// goes through it, so the rules about what is safe are here.
//
// It installs no signal handlers and changes no limits: any number of runs can
// start and end in one process, also at the same time.
package run

import (
	"os"

	"utrace/internal/backend"
	"utrace/internal/backend/uprobe"
	"utrace/internal/plan"
	"utrace/internal/resolve"
	"utrace/internal/spec"
)

// Config is all that a user decides about a run.
type Config struct {
	Probes  []spec.Probe
	Request Request
	// Resolve says which sites a probe gets. New fills in what depends on the
	// traced processes and on this machine.
	Resolve resolve.Options
	// Gather says what to gather at each hit. Its Scope is ignored.
	Gather backend.Options
}

// Run is a Config whose processes have been found and whose probes have been
// resolved. It can be started any number of times.
type Run struct {
	Plan *plan.Plan

	target  *target
	load    backend.Loader
	options backend.Options
	// named is where each session's watch of the files starts from.
	named map[*plan.File]os.FileInfo
}

// New checks a Config and resolves its probes. It attaches nothing. The caller
// closes the Run.
func New(config Config) (_ *Run, err error) {
	if err := config.settle(); err != nil {
		return nil, err
	}
	r := &Run{load: uprobe.Load, options: config.Gather}
	if r.target, err = findTarget(config.Request); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			r.target.close()
		}
	}()
	if r.options.Link, err = uprobe.ChooseLinks(r.options.Link); err != nil {
		return nil, err
	}
	if r.Plan, err = resolve.Build(config.Probes, config.resolveOptions(r.target, r.options.Link)); err != nil {
		return nil, err
	}
	r.named = namedFiles(r.Plan)
	return r, nil
}

// Close lets go of the files and the processes, once the last session has
// ended. It may be called more than once.
func (r *Run) Close() {
	r.Plan.Close()
	r.target.close()
}
