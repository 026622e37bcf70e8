// Package uprobe runs a plan in the kernel: it loads the BPF programs, attaches
// them through uprobe links, and reads their maps and ring.
package uprobe

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"

	"utrace/internal/backend"
	"utrace/internal/plan"
)

// Limits of one run.
const (
	MaxProbes = 1 << 20
	// MaxValuesSize bounds the bytes that one hit reads.
	MaxValuesSize = 256 << 10
)

func usesRing(o backend.Options) bool { return o.Stream || o.Stacks != backend.NoStacks }

// Tracer is a plan loaded into the kernel. It counts nothing until Attach.
type Tracer struct {
	options backend.Options
	// events holds the plan's, then those of the calibration.
	events     []*plan.Event
	planEvents int
	sites      []site
	probes     []probe
	// tables is nil when the minimal program runs.
	tables  *tables
	reasons *outcomeReasons
	stubs   *stubs
	costs   map[trapKind]trapCost

	objects *ebpf.Collection
	shards  int
	hits    mapping[uint64]
	tallies mapping[sampleEventTally]
	ring    *ring
	// stacks is nil without stacks, and stackGroups unless they are counted.
	stacks      *stackReader
	stackGroups *stackGroups
	stackTimes  mapping[uint64]
	stopped     atomic.Bool
	hooks       []link.Link

	// mutex guards the links and what is known of their failures.
	mutex       sync.Mutex
	batches     []*batch
	attachments map[*Attachment]struct{}
	refused     map[int]string
	closer      closer
}

// Load prepares a plan, and measures what a hit costs on this machine.
func Load(p *plan.Plan, options backend.Options) (_ backend.Backend, err error) {
	for flag, name := range map[string]string{"--hist": options.Histogram, "--weight": options.Weight} {
		if name != "" && !slices.ContainsFunc(p.Events, func(e *plan.Event) bool { return hasValue(e, name) }) {
			return nil, fmt.Errorf("%s %s: no probe has a value of that name; add it, as in -e 'TARGET:POINT %s=$arg1'", flag, name, name)
		}
	}
	t := &Tracer{options: options, planEvents: len(p.Events), attachments: map[*Attachment]struct{}{}, refused: map[int]string{}}
	defer func() {
		if err != nil {
			t.Close(nil)
		}
	}()
	if t.stubs, err = newStubs(p.Events); err != nil {
		return nil, err
	}
	t.events = slices.Concat(p.Events, t.stubs.events)
	t.numberSites(append(slices.Clip(p.Files), t.stubs.file))
	if len(t.probes) > MaxProbes {
		return nil, fmt.Errorf("%d probes are more than the limit of %d", len(t.probes), MaxProbes)
	}
	if !onlyCounts(p.Events, options) {
		if err := t.buildTables(); err != nil {
			return nil, err
		}
	}
	if err := t.loadObjects(); err != nil {
		return nil, err
	}
	t.batchProbes()
	if err := t.learnCosts(); err != nil {
		return nil, err
	}
	if err := t.hookTasks(); err != nil {
		return nil, err
	}
	return t, nil
}

func (t *Tracer) numberSites(files []*plan.File) {
	count := 0
	for _, e := range t.events {
		count += len(e.Sites)
	}
	t.sites = make([]site, 0, count)
	for number, e := range t.events {
		for i := range e.Sites {
			t.sites = append(t.sites, site{Site: &e.Sites[i], event: number})
		}
	}
	t.probes = mergeSites(t.sites, files)
}

func (t *Tracer) isInternal(event int) bool { return event >= t.planEvents }

// Stop makes later hits count for nothing, so that the maps agree with each
// other while they are read. It is quick, whereas detaching can take seconds.
func (t *Tracer) Stop() error {
	if t.tables == nil {
		return nil
	}
	if err := t.objects.Variables[sampleVarStopped].Set(uint32(1)); err != nil {
		return fmt.Errorf("cannot stop the probes: %w", err)
	}
	t.stopped.Store(true)
	return t.awaitRunningHits()
}

// awaitRunningHits waits until no hit holds a slot. One can sleep on a page for
// as long as a disk likes, so the wait is bounded.
func (t *Tracer) awaitRunningHits() error {
	machines, err := mapArray[sampleMachine](t.objects.Maps[sampleMapMachines])
	if err != nil {
		return err
	}
	defer machines.unmap()
	deadline := time.Now().Add(time.Second)
	for i := range machines {
		for machines[i].Users != 0 && time.Now().Before(deadline) {
			time.Sleep(100 * time.Microsecond)
		}
	}
	return nil
}

// Close detaches everything. If that takes a while, it calls progress, which
// may be nil, with the numbers of links that are closed and that there were,
// and last of all with two equal numbers.
func (t *Tracer) Close(progress func(closed, total int)) {
	t.mutex.Lock()
	for attachment := range t.attachments {
		t.release(attachment)
	}
	t.batches = nil
	t.mutex.Unlock()
	for _, hook := range t.hooks {
		_ = hook.Close()
	}
	t.closer.wait(progress)

	t.closeStacks()
	t.hits.unmap()
	t.tallies.unmap()
	if t.ring != nil {
		t.ring.close()
	}
	if t.objects != nil {
		t.objects.Close()
	}
	if t.stubs != nil {
		t.stubs.close()
	}
}
