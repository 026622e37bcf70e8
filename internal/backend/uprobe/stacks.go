package uprobe

import (
	"encoding/binary"
	"math/bits"
	"unsafe"

	"github.com/cilium/ebpf"

	"utrace/internal/backend"
	"utrace/internal/binary/isa"
	"utrace/internal/dwarf/debugfile"
	"utrace/internal/plan"
	"utrace/internal/result"
	"utrace/internal/stacks/addrspace"
	"utrace/internal/stacks/unwind"
)

// These mirror bpf/stack.h.
const (
	stackPageSize = 4096
	stackLineSize = 64
	statePage     = 0xffffffff
	calledFromGo  = 1
	hasLinks      = 2

	linesStart         = int(unsafe.Offsetof(sampleStackLines{}.Lines))
	largestStackRecord = int(unsafe.Sizeof(sampleStackLines{}))
)

const (
	// shadowsBudget is the kernel memory for remembering what has been sent.
	shadowsBudget = 16 << 20
	// maxStackSlots is per CPU; with stacks a slot takes 8 kB more.
	maxStackSlots = 32
)

// stackReader follows bpf/stack.h: it keeps a mirror for each slot, and unwinds
// the stack that precedes a hit in the ring.
type stackReader struct {
	history  *addrspace.History
	finder   debugfile.Finder
	unwinder *unwind.Unwinder
	origins  map[[2]uint32]*unwind.Origin

	windowSize int
	mirrors    []*mirror
	ends       *ebpf.Map
	// toldEnds spares a system call for each hit that was copied before its end was told.
	toldEnds [256]struct{ key, end, repeats uint64 }
}

// mirror is what a slot has sent.
type mirror struct {
	state  sampleStackState
	sample unwind.Sample
}

func (t *Tracer) configureStacks(spec *ebpf.CollectionSpec, values settings, cpus, slotsPerCPU int) {
	const knownEnds = 1 << 12
	window := 1 << bits.Len(uint(max(t.options.StackSize, backend.MinStackSize)-1))
	shadowsPerCPU := min(max(shadowsBudget/window/cpus, 1), 8, slotsPerCPU)
	values[sampleVarStackPages] = uint32(window / stackPageSize)
	values[sampleVarShadowsPerCpu] = uint32(shadowsPerCPU)
	values[sampleVarGroupsByStack] = bit[uint32](t.options.Stacks == backend.GroupedStacks)
	values[sampleVarOnRequest] = bit[uint32](t.options.Stacks == backend.RequestedStacks)
	spec.Maps[sampleMapStackScratches].MaxEntries = uint32(cpus * slotsPerCPU)
	spec.Maps[sampleMapShadows].MaxEntries = uint32(cpus * shadowsPerCPU * window / stackPageSize)
	spec.Maps[sampleMapStackTimes].MaxEntries = spec.Maps[sampleMapHits].MaxEntries
	spec.Maps[sampleMapStackEnds].MaxEntries = uint32(knownEnds + 256*cpus)
	t.stacks = &stackReader{windowSize: window, mirrors: make([]*mirror, cpus*slotsPerCPU), origins: map[[2]uint32]*unwind.Origin{}}
}

// WatchMappings must come before Attach if stacks are wanted.
func (t *Tracer) WatchMappings(scope addrspace.Scope) error {
	r := t.stacks
	cpus, err := ebpf.PossibleCPU()
	if err != nil {
		return err
	}
	if r.history, err = addrspace.Watch(scope, cpus); err != nil {
		return err
	}
	if t.stackTimes, err = mapArray[uint64](t.objects.Maps[sampleMapStackTimes]); err != nil {
		return err
	}
	r.ends = t.objects.Maps[sampleMapStackEnds]
	r.finder.Dirs = t.options.DebugDirs
	r.unwinder = unwind.New(isa.Host, r.history, &r.finder)
	r.unwinder.KeepMangled = t.options.NoDemangle
	if !t.options.Stream {
		t.stackGroups = t.startStackGroups()
	}
	return nil
}

func (t *Tracer) closeStacks() {
	t.stackTimes.unmap()
	if t.stackGroups != nil {
		t.stopped.Store(true)
		<-t.stackGroups.done
	}
	if t.stacks != nil && t.stacks.history != nil {
		t.stacks.finder.Close()
		t.stacks.history.Close()
	}
}

// readRing passes on the hits in the ring, each after its stack has been taken in.
func (t *Tracer) readRing(each func(record []byte) bool) {
	if t.stacks == nil {
		t.ring.read(each)
	} else if t.ring.read(func(record []byte) bool { return t.stacks.absorb(record) || each(record) }) {
		t.stacks.history.Idle()
	}
}

// absorb reports whether a record of the ring was part of a stack, and not a hit.
func (r *stackReader) absorb(record []byte) bool {
	header := (*sampleStackHeader)(unsafe.Pointer(&record[0]))
	if header.NoTime != 0 {
		return false
	}
	m := r.mirrors[header.Slot]
	if m == nil {
		m = &mirror{sample: unwind.Sample{Memory: unwind.Memory{Window: make([]byte, r.windowSize)}}}
		r.mirrors[header.Slot] = m
	}
	if header.Page == statePage {
		copy(unsafe.Slice((*byte)(unsafe.Pointer(&m.state)), unsafe.Sizeof(m.state)), record)
		return true
	}
	page, lines := m.sample.Memory.Window[header.Page*stackPageSize:], record[linesStart:]
	for changed := binary.LittleEndian.Uint64(record[linesStart-wordSize:]); changed != 0; changed &= changed - 1 {
		*(*[stackLineSize]byte)(page[bits.TrailingZeros64(changed)*stackLineSize:]) = [stackLineSize]byte(lines)
		lines = lines[stackLineSize:]
	}
	return true
}

// stackOf unwinds the stack of a hit. It is nil if there is no room for another.
func (t *Tracer) stackOf(envelope *sampleEnvelope) (*unwind.Stack, *sampleStackState) {
	r := t.stacks
	m := r.mirrors[envelope.Slot]
	sample, state := &m.sample, &m.state
	sample.PID, sample.Time = envelope.Pid, max(envelope.Time, envelope.End)
	for number := range sample.Registers {
		if index, ok := registerIndex(int64(number)); ok {
			sample.Registers[number] = state.Registers.Word[index]
		}
	}
	sample.Memory.Start, sample.Memory.End, sample.Memory.CalledFromGo = state.Start, state.End, state.CgoCall
	sample.Memory.Links = sample.Memory.Links[:0]
	for _, link := range state.Links[:state.LinkCount] {
		sample.Memory.Links = append(sample.Memory.Links, unwind.Link{Address: link.Address, FramePointer: link.FramePointer, ReturnAddress: link.ReturnAddress})
	}
	stack, reach := r.unwinder.Unwind(sample, t.originOf(envelope))
	r.tellEnd(state, reach)
	return stack, state
}

// tellEnd lets the kernel copy no more than it must of the next stack from that page.
func (r *stackReader) tellEnd(state *sampleStackState, reach unwind.Reach) {
	if state.HintKey == 0 || state.Hinted != 0 && !reach.Short {
		return
	}
	end := state.Start&^(stackPageSize-1) + uint64(r.windowSize)
	if reach.End != 0 {
		end = reach.End | bit[uint64](reach.FromGo)*calledFromGo
	}
	end |= bit[uint64](reach.Links) * hasLinks
	told := &r.toldEnds[state.HintKey%uint64(len(r.toldEnds))]
	const evicted = 64 // So many copies without it show that the kernel has forgotten an end.
	if told.repeats++; told.key != state.HintKey || told.end != end || told.repeats > evicted {
		told.key, told.end, told.repeats = state.HintKey, end, 0
		_ = r.ends.Put(state.HintKey, end) // A failure costs only time.
	}
}

// originOf has the stack of a timed call start at its entry, whichever exit it took.
func (t *Tracer) originOf(envelope *sampleEnvelope) *unwind.Origin {
	key := [2]uint32{envelope.Site, envelope.ExitSite}
	if origin := t.stacks.origins[key]; origin != nil {
		return origin
	}
	shown := t.sites[envelope.Site].Site
	probed := shown
	if envelope.ExitSite != noSite {
		probed = t.sites[envelope.ExitSite].Site
	}
	if probed.Role == plan.SpanEnd || probed.Role == plan.Return && t.events[t.sites[envelope.Site].event].Mode == plan.Returns {
		shown = probed
	}
	origin := &unwind.Origin{
		Shown:      t.stacks.unwinder.PointOf(shown),
		Returned:   probed.Role == plan.Landing || probed.Role == plan.KernelReturn,
		KnowsEntry: probed.AtEntry || probed.Role == plan.Return || probed.Role == plan.TailReturn,
		EntryStack: probed.EntryStack,
	}
	if probed.Role == plan.Landing {
		origin.Moved = probed.Moved
	}
	t.stacks.origins[key] = origin
	return origin
}

// streamedStack is the stack of a hit that is printed and then forgotten.
func (t *Tracer) streamedStack(envelope *sampleEnvelope) *result.Stack {
	stack, _ := t.stackOf(envelope)
	if stack == nil {
		t.stacks.unwinder.Forget()
		stack, _ = t.stackOf(envelope)
	}
	return t.stacks.unwinder.Describe(stack)
}
