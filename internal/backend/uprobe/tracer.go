// Package uprobe runs a plan in the kernel: it loads the BPF programs, attaches
// them through uprobe links, and reads their maps and ring.
package uprobe

import (
	"fmt"
	"slices"
	"time"

	"github.com/cilium/ebpf"

	"utrace/internal/backend"
	"utrace/internal/plan"
	"utrace/internal/result"
)

// tracer is a plan loaded into the kernel. It counts nothing until Attach.
type tracer struct {
	*linker
	*membership
	*meter
	// stream is nil under the counting program, which has no ring.
	*stream

	catalog  *catalog
	stubs    *stubs
	program  program
	counters counters
	objects  *ebpf.Collection
	// blueprint is kept for Extend.
	blueprint *blueprint
}

// Load prepares a plan, and measures what a hit costs on this machine.
func Load(p *plan.Plan, options backend.Options) (backend.Backend, error) {
	if err := checkMeasuredValues(p, options); err != nil {
		return nil, err
	}
	stubs, err := newStubs(p.Events)
	if err != nil {
		return nil, err
	}
	t := &tracer{stubs: stubs, linker: &linker{}, membership: &membership{}, program: counting{}}
	if err := t.load(p, options); err != nil {
		t.Close(nil)
		return nil, err
	}
	return t, nil
}

func checkMeasuredValues(p *plan.Plan, options backend.Options) error {
	for flag, name := range map[string]string{"--hist": options.Histogram, "--weight": options.Weight} {
		if name != "" && !slices.ContainsFunc(p.Events, func(e *plan.Event) bool { return hasValue(e, name) }) {
			return fmt.Errorf("%s %s: no probe has a value of that name; add it, as in -e 'TARGET:POINT %s=$arg1'",
				flag, name, name)
		}
	}
	return nil
}

func (t *tracer) load(p *plan.Plan, options backend.Options) (err error) {
	if t.catalog, err = newCatalog(p, t.stubs); err != nil {
		return err
	}
	calibration := calibration{stubs: t.stubs, options: options}
	if !onlyCounts(p.Events, options) {
		sampling, err := newSampling(t.catalog, options, &t.counters)
		if err != nil {
			return err
		}
		t.program, t.stream = sampling, sampling.stream
		if sampling.tables.pairsCalls {
			calibration.timing = sampling
		}
	}
	if err := t.loadProgram(options); err != nil {
		return err
	}
	t.linker = newLinker(t.catalog, t.objects, options)
	calibration.linker, calibration.program = t.linker, t.program.name()
	costs, err := calibration.costs()
	if err != nil {
		return err
	}
	t.meter = &meter{catalog: t.catalog, counters: &t.counters, linker: t.linker, costs: costs}
	return t.membership.open(t.objects)
}

func (t *tracer) loadProgram(options backend.Options) error {
	b, err := newBlueprint(t.program)
	if err != nil {
		return err
	}
	t.counters.configure(b, len(t.catalog.probes), t.program.bytesPerShard())
	configureScope(b, options.Scope)
	configureRelinking(b, options)
	t.blueprint = b
	if err := t.program.configure(b); err != nil {
		return err
	}
	if t.objects, err = b.load(options.Link); err != nil {
		return err
	}
	if err := t.counters.open(t.objects); err != nil {
		return err
	}
	return t.program.open(t.objects)
}

func (t *tracer) Snapshot() (*result.Snapshot, error) {
	snapshot := &result.Snapshot{Events: t.linker.describeEvents()}
	for number, p := range t.catalog.probes {
		if t.catalog.isStub(number) {
			continue
		}
		hits, cost := t.counters.hitsOf(number), t.meter.costOf(number)
		snapshot.Overhead += cost
		for _, s := range p.sites {
			event := &snapshot.Events[t.catalog.sites[s].event]
			event.Count += hits
			event.Overhead += cost / time.Duration(len(p.sites))
		}
	}
	if err := t.program.addResults(snapshot.Events); err != nil {
		return nil, err
	}
	return snapshot, nil
}

func (t *tracer) Stop() error {
	if err := t.objects.Variables[sampleVarStopped].Set(uint32(1)); err != nil {
		return fmt.Errorf("cannot stop the probes: %w", err)
	}
	return t.program.settle()
}

func (t *tracer) Close(progress func(closed, total int)) {
	t.linker.releaseAll()
	t.membership.close()
	t.linker.closer.wait(progress)

	t.program.close()
	t.counters.close()
	if t.objects != nil {
		t.objects.Close()
	}
	t.stubs.close()
}
