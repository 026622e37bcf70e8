package uprobe

import (
	"encoding/binary"
	"math/bits"
	"unsafe"

	"github.com/cilium/ebpf"

	"utrace/internal/backend"
	"utrace/internal/stacks/capture"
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

// mirrors follows bpf/stack.h: it keeps what each slot has sent, and so has the
// stack that precedes a hit in the ring.
type mirrors struct {
	windowSize int
	bySlot     []*mirror
	ends       *ebpf.Map
	// toldEnds spares a system call for each hit that was copied before its end was told.
	toldEnds [256]struct{ key, end, repeats uint64 }
}

// mirror is what a slot has sent.
type mirror struct {
	state  sampleStackState
	sample capture.Sample
}

func configureStacks(b *blueprint, options backend.Options, slotsPerCPU int) *mirrors {
	const knownEnds = 1 << 12
	window := 1 << bits.Len(uint(max(options.StackSize, backend.MinStackSize)-1))
	shadowsPerCPU := min(max(shadowsBudget/window/b.cpus, 1), 8, slotsPerCPU)
	b.settings[sampleVarStackPages] = uint32(window / stackPageSize)
	b.settings[sampleVarShadowsPerCpu] = uint32(shadowsPerCPU)
	b.settings[sampleVarGroupsByStack] = bit[uint32](options.Stacks == backend.GroupedStacks)
	b.settings[sampleVarOnRequest] = bit[uint32](options.Stacks == backend.RequestedStacks)
	b.Maps[sampleMapStackScratches].MaxEntries = uint32(b.cpus * slotsPerCPU)
	b.Maps[sampleMapShadows].MaxEntries = uint32(b.cpus * shadowsPerCPU * window / stackPageSize)
	b.Maps[sampleMapStackEnds].MaxEntries = uint32(knownEnds + 256*b.cpus)
	return &mirrors{windowSize: window, bySlot: make([]*mirror, b.cpus*slotsPerCPU)}
}

// absorb reports whether a record of the ring was part of a stack, and not a hit.
func (r *mirrors) absorb(record []byte) bool {
	header := (*sampleStackHeader)(unsafe.Pointer(&record[0]))
	if header.NoTime != 0 {
		return false
	}
	m := r.bySlot[header.Slot]
	if m == nil {
		m = &mirror{sample: capture.Sample{Memory: capture.Memory{Window: make([]byte, r.windowSize)}}}
		r.bySlot[header.Slot] = m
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

// sampleOf returns the stack of a hit. It is overwritten by the next.
func (r *mirrors) sampleOf(envelope *sampleEnvelope) (*capture.Sample, *sampleStackState) {
	m := r.bySlot[envelope.Slot]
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
		sample.Memory.Links = append(sample.Memory.Links, capture.Link{
			Address: link.Address, FramePointer: link.FramePointer, ReturnAddress: link.ReturnAddress,
		})
	}
	return sample, state
}

// tellEnd lets the kernel copy no more than it must of the next stack from that page.
func (r *mirrors) tellEnd(state *sampleStackState, reach capture.Reach) {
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
	told.repeats++
	if told.key != state.HintKey || told.end != end || told.repeats > evicted {
		told.key, told.end, told.repeats = state.HintKey, end, 0
		_ = r.ends.Put(state.HintKey, end) // A failure costs only time.
	}
}
