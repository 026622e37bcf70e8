package uprobe

import (
	"errors"
	"fmt"
	"math/bits"
	"os"
	"slices"
	"unsafe"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/btf"
	"golang.org/x/sys/unix"

	"utrace/internal/backend"
)

const (
	// Preallocating a megabyte takes about half a millisecond, so each table
	// gets a budget in bytes and as many entries as fit.
	tableBudget  = 8 << 20
	shardsBudget = 32 << 20
	// entryOverhead is roughly what the kernel adds to an entry of a hash map.
	entryOverhead = 64
	cacheLine     = 64

	recordSize = int(unsafe.Offsetof(sampleRecord{}.Values))
	keySize    = int(unsafe.Sizeof(sampleKey{}))
	tallySize  = int(unsafe.Sizeof(sampleTally{}))
)

// settings are the constants of a BPF object, by name.
type settings map[string]any

func (t *Tracer) loadObjects() error {
	load := loadCount
	if t.tables != nil {
		load = loadSample
	}
	spec, err := load()
	if err != nil {
		return err
	}
	cpus, err := ebpf.PossibleCPU()
	if err != nil {
		return err
	}
	values := settings{}
	t.configureHits(spec, values, cpus)
	t.configureScope(spec, values)
	if t.tables != nil {
		if err := t.configureSampling(spec, values, cpus); err != nil {
			return err
		}
	}
	for name, value := range values {
		if err := spec.Variables[name].Set(value); err != nil {
			return err
		}
	}
	if t.options.Link == backend.MultiLinks {
		spec.Programs[sampleProgOnHit].AttachType = ebpf.AttachTraceUprobeMulti
	}
	if t.objects, err = ebpf.NewCollection(spec); err != nil {
		return fmt.Errorf("the kernel refused the BPF program: %w", err)
	}
	if t.hits, err = mapArray[uint64](t.objects.Maps[sampleMapHits]); err != nil || t.tables == nil {
		return err
	}
	return t.fillTables()
}

func (t *Tracer) configureHits(spec *ebpf.CollectionSpec, values settings, cpus int) {
	perShard := roundUp(len(t.probes)+1, cacheLine/wordSize)
	shardSize := perShard * wordSize
	if t.tables != nil {
		shardSize += len(t.events) * int(unsafe.Sizeof(sampleEventTally{}))
	}
	t.shards = 1 << bits.Len(uint(cpus-1))
	for t.shards > 1 && t.shards*shardSize > shardsBudget {
		t.shards /= 2
	}
	values[sampleVarShardMask] = uint32(t.shards - 1)
	values[sampleVarHitsPerShard] = uint32(perShard)
	spec.Maps[sampleMapHits].MaxEntries = uint32(t.shards * perShard)
}

func (t *Tracer) configureSampling(spec *ebpf.CollectionSpec, values settings, cpus int) error {
	tables, options := t.tables, t.options
	// Calls and loops are told apart by a goroutine's stack bounds, or a return address.
	readsMemory := tables.pairsCalls || tables.hasLoops || options.Stacks != backend.NoStacks ||
		tables.uses(sampleOpOP_LOAD, sampleOpOP_STORE_STRING, sampleOpOP_STORE_CHARS, sampleOpOP_STORE_COUNTED)
	maySleep := readsMemory && CanSleep()
	allowSleep(spec.Programs[sampleProgOnHit], maySleep)
	t.reasons = newOutcomeReasons(maySleep)
	if tables.uses(sampleOpOP_THREAD_POINTER) {
		offset, err := threadPointerOffset()
		if err != nil {
			return fmt.Errorf("reading a thread-local takes the kernel's BTF: %w", err)
		}
		values[sampleVarThreadPointerOffset] = offset
	}

	readLimit := max(options.StringLength+2, commSize)
	slotSize := roundUp(recordSize+tables.valuesSize+fieldHeaderSize+readLimit, cacheLine)
	slotsPerCPU := entriesFor((slotSize+int(unsafe.Sizeof(sampleMachine{})))*cpus, 8, 128)
	if options.Stacks != backend.NoStacks {
		slotsPerCPU = min(slotsPerCPU, maxStackSlots)
		t.configureStacks(spec, values, cpus, slotsPerCPU)
	}
	for name, value := range map[string]int{
		sampleVarShownSize:   tables.shownSize,
		sampleVarValuesSize:  tables.valuesSize,
		sampleVarReadLimit:   readLimit,
		sampleVarSlotsPerCpu: slotsPerCPU,
		sampleVarMostSteps:   tables.mostSteps,
		sampleVarMostActions: tables.mostActions,
		sampleVarEventCount:  len(t.events),
		sampleVarSampleOneIn: options.SampleOneIn,
	} {
		values[name] = uint32(value)
	}
	values[sampleVarMaySleep] = bit[uint32](maySleep)
	values[sampleVarNeedsTime] = bit[uint32](tables.pairsCalls || usesRing(options))
	values[sampleVarPairsCalls] = bit[uint32](tables.pairsCalls)
	values[sampleVarHasLoops] = bit[uint32](tables.hasLoops)
	values[sampleVarHasEntries] = bit[uint32](tables.uses(sampleOpOP_AT_ENTRY))
	values[sampleVarRawDurations] = bit[uint32](options.Raw)
	values[sampleVarSlowerNs] = uint64(options.Slower)

	sizes := map[string]int{
		sampleMapProbes:   len(tables.probes),
		sampleMapActions:  len(tables.actions),
		sampleMapSteps:    len(tables.steps),
		sampleMapMachines: cpus * slotsPerCPU,
		sampleMapRecords:  cpus * slotsPerCPU,
		sampleMapTallies:  t.shards * len(t.events),
		sampleMapRing:     os.Getpagesize(),
	}
	spec.Maps[sampleMapRecords].ValueSize = uint32(slotSize)
	spec.Maps[sampleMapFrames].ValueSize = uint32(recordSize + tables.shownSize)
	spec.Maps[sampleMapGroups].KeySize = uint32(keySize + tables.shownSize)
	if usesRing(options) {
		// The kernel wants a power of two, and a record has to fit.
		sizes[sampleMapRing] = 1 << bits.Len(uint(max(options.Buffer, os.Getpagesize(), 2*t.largestRecord())-1))
		values[sampleVarWakeAt] = uint64(sizes[sampleMapRing] / wakeDivisor)
	}
	if err := t.sizeHashMaps(sizes, cpus); err != nil {
		return err
	}
	for name, size := range sizes {
		spec.Maps[name].MaxEntries = uint32(max(size, 1))
	}
	return nil
}

func allowSleep(program *ebpf.ProgramSpec, allowed bool) {
	if allowed {
		program.Flags |= unix.BPF_F_SLEEPABLE
		return
	}
	// The verifier objects to a helper that sleeps even where it is never reached.
	for i := range program.Instructions {
		if call := &program.Instructions[i]; call.IsBuiltinCall() && call.Constant == int64(asm.FnCopyFromUser) {
			call.Constant = int64(asm.FnProbeReadUser)
		}
	}
}

func (t *Tracer) sizeHashMaps(sizes map[string]int, cpus int) error {
	var flags sampleActionFlag
	for _, eventFlags := range t.tables.flags[:t.planEvents] {
		flags |= eventFlags
	}
	if flags&sampleActionFlagACTION_GROUP != 0 {
		groupSize := keySize + t.tables.shownSize + tallySize + entryOverhead
		sizes[sampleMapGroups] = t.options.Groups
		if t.options.Groups == 0 {
			sizes[sampleMapGroups] = entriesFor(groupSize, 1<<10, 1<<15)
		}
		if most := backend.MaxGroupsMemory / groupSize; sizes[sampleMapGroups] > most {
			return fmt.Errorf("--groups: with these values the limit is %d", most)
		}
	}
	if flags&(sampleActionFlagACTION_TIME|sampleActionFlagACTION_MEASURE) != 0 {
		const perEvent, perGroup = 128, 4
		sizes[sampleMapBuckets] = min(1<<13+perEvent*t.planEvents, 1<<20) + perGroup*sizes[sampleMapGroups]
	}
	// Each CPU keeps a stock of entries from an LRU map to itself.
	stock := 256 * cpus
	if t.tables.hasLoops {
		sizes[sampleMapLooping] = stock + 1<<12
	}
	if t.tables.uses(sampleOpOP_AT_ENTRY) {
		sizes[sampleMapEntries] = stock + 1<<13
	}
	if t.tables.pairsCalls {
		sizes[sampleMapFrames] = stock + entriesFor(recordSize+t.tables.shownSize+entryOverhead, 1<<11, 1<<16)
		sizes[sampleMapClocks] = stock + 1<<13
		sizes[sampleMapOpenSpans] = stock + 1<<13
	}
	return nil
}

func entriesFor(entrySize, least, most int) int {
	return min(max(tableBudget/entrySize, least), most)
}

func (t *tables) uses(ops ...sampleOp) bool {
	return slices.ContainsFunc(t.steps, func(step sampleStep) bool { return slices.Contains(ops, step.Op) })
}

func (t *Tracer) fillTables() (err error) {
	if t.tallies, err = mapArray[sampleEventTally](t.objects.Maps[sampleMapTallies]); err != nil {
		return err
	}
	if usesRing(t.options) {
		if t.ring, err = openRing(t.objects.Maps[sampleMapRing], t.largestRecord()); err != nil {
			return err
		}
	}
	return errors.Join(
		fillArray(t.objects.Maps[sampleMapProbes], t.tables.probes),
		fillArray(t.objects.Maps[sampleMapActions], t.tables.actions),
		fillArray(t.objects.Maps[sampleMapSteps], t.tables.steps),
	)
}

// threadPointerOffset is the only use of the kernel's BTF, which is slow to load.
func threadPointerOffset() (uint32, error) {
	kernel, err := btf.LoadKernelSpec()
	if err != nil {
		return 0, err
	}
	var holder *btf.Struct
	if err := kernel.TypeByName("task_struct", &holder); err != nil {
		return 0, err
	}
	var offset uint32
	for _, name := range threadPointerPath {
		i := -1
		if holder != nil {
			i = slices.IndexFunc(holder.Members, func(m btf.Member) bool { return m.Name == name })
		}
		if i < 0 {
			return 0, fmt.Errorf("task_struct has no member %s", name)
		}
		offset += holder.Members[i].Offset.Bytes()
		holder, _ = btf.As[*btf.Struct](holder.Members[i].Type)
	}
	return offset, nil
}
