package uprobe

import (
	"errors"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/cilium/ebpf"

	"utrace/internal/backend"
)

// sampling is bpf/sample.c, which reads values, filters, times and streams.
type sampling struct {
	*catalog
	options  backend.Options
	counters *counters
	tables   *tables
	reasons  *outcomeReasons

	objects  *ebpf.Collection
	tallies  tallies
	turnover turnover
	// settled is set once the maps hold still for good.
	settled atomic.Bool
	// stream is used only if the options need the ring.
	stream *stream
}

func newSampling(c *catalog, options backend.Options, counters *counters) (*sampling, error) {
	tables, err := buildTables(c, options)
	if err != nil {
		return nil, err
	}
	t := &sampling{catalog: c, options: options, counters: counters, tables: tables}
	t.stream = &stream{program: t}
	return t, nil
}

func (t *sampling) name() string                        { return "sampling" }
func (t *sampling) spec() (*ebpf.CollectionSpec, error) { return loadSample() }

func (t *sampling) bytesPerShard() int { return len(t.events) * int(unsafe.Sizeof(sampleEventTally{})) }

func (t *sampling) configure(b *blueprint) error {
	if err := t.configureReads(b); err != nil {
		return err
	}
	tables, options := t.tables, t.options
	skips := tables.uses(sampleOpOP_SKIP, sampleOpOP_SKIP_UNLESS_WITHIN, sampleOpOP_SKIP_UNLESS_CHOSEN)
	for name, value := range map[string]int{
		sampleVarShownSize:     tables.shownSize,
		sampleVarValuesSize:    tables.valuesSize,
		sampleVarMostSteps:     tables.mostSteps,
		sampleVarMostActions:   tables.mostActions,
		sampleVarEventCount:    len(t.events),
		sampleVarSampleOneIn:   options.SampleOneIn,
		sampleVarNeedsTime:     bit[int](tables.pairsCalls || usesRing(options)),
		sampleVarPairsCalls:    bit[int](tables.pairsCalls),
		sampleVarHasLoops:      bit[int](tables.hasLoops),
		sampleVarHasEntries:    bit[int](tables.uses(sampleOpOP_AT_ENTRY)),
		sampleVarHasSkips:      bit[int](skips),
		sampleVarHasPatterns:   bit[int](tables.uses(sampleOpOP_MATCH)),
		sampleVarComparesTexts: bit[int](tables.uses(sampleOpOP_SAME_TEXT)),
		sampleVarFindsFiles:    bit[int](tables.uses(sampleOpOP_FIND_FILE)),
		sampleVarWalksGo:       bit[int](tables.goPrograms != nil),
		sampleVarRawDurations:  bit[int](options.Raw),
	} {
		b.settings[name] = uint32(value)
	}
	b.settings[sampleVarSlowerNs] = uint64(options.Slower)

	b.resize(sampleMapProbes, len(tables.probes))
	b.resize(sampleMapActions, len(tables.actions))
	b.resize(sampleMapSteps, len(tables.steps))
	b.resize(sampleMapPatterns, len(tables.patterns.tables))
	slotsPerCPU := t.sizeSlots(b)
	if tables.goPrograms != nil {
		b.resize(sampleMapGoOps, len(tables.goPrograms.Ops))
		b.resize(sampleMapGoWalks, int(b.Maps[sampleMapMachines].MaxEntries))
	}
	if options.Stacks != backend.NoStacks {
		t.stream.mirrors = configureStacks(b, options, slotsPerCPU)
	}
	if tables.pairsCalls || options.Stacks != backend.NoStacks {
		b.resize(sampleMapProgramTimes, int(b.Maps[sampleMapHits].MaxEntries))
	}
	t.sizeRing(b)
	t.sizeCallTables(b)
	return t.sizeTallies(b)
}

func (t *sampling) open(objects *ebpf.Collection) (err error) {
	t.objects, t.tallies.events = objects, len(t.events)
	if t.tallies.shards, err = mapArray[sampleEventTally](objects.Maps[sampleMapTallies]); err != nil {
		return err
	}
	if err := t.turnover.open(objects); err != nil {
		return err
	}
	if usesRing(t.options) {
		if err := t.stream.open(); err != nil {
			return err
		}
	}
	if programs := t.tables.goPrograms; programs != nil {
		if err := fillArray(objects.Maps[sampleMapGoOps], programs.Ops); err != nil {
			return err
		}
	}
	if patterns := t.tables.patterns.tables; len(patterns) > 0 {
		if err := fillArray(objects.Maps[sampleMapPatterns], patterns); err != nil {
			return err
		}
	}
	return errors.Join(
		fillArray(objects.Maps[sampleMapProbes], t.tables.probes),
		fillArray(objects.Maps[sampleMapActions], t.tables.actions),
		fillArray(objects.Maps[sampleMapSteps], t.tables.steps),
	)
}

// tellCosts lets the program take the traps out of durations.
func (t *sampling) tellCosts(costs costs) error {
	for number, p := range t.probes {
		t.tables.probes[number].Trap = costs.trapOf(p)
	}
	return fillArray(t.objects.Maps[sampleMapProbes], t.tables.probes)
}

// settle waits until no hit holds a slot. One can sleep on a page for
// as long as a disk likes, so the wait is bounded.
func (t *sampling) settle() error {
	defer t.settled.Store(true)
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

func (t *sampling) close() {
	t.tallies.shards.unmap()
	t.turnover.shards.unmap()
	t.stream.close()
}
