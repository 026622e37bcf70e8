// Package unwind turns a thread's registers and a copy of its stack into the
// list of its callers, without needing frame pointers.
//
// A hit costs little: each address is looked up once, as a Point that holds the
// rule for reaching the caller, and equal stacks are kept once. Names and source
// lines are found only for the stacks that get shown.
package unwind

import (
	"debug/elf"
	"math"
	"strings"
	"sync"
	"unsafe"

	"utrace/internal/binary/isa"
	"utrace/internal/dwarf/debugfile"
	"utrace/internal/plan"
	"utrace/internal/reason"
	"utrace/internal/result"
	"utrace/internal/stacks/addrspace"
	"utrace/internal/stacks/capture"
)

const (
	// MaxDepth is the most calls that a stack lists, not counting inlined ones.
	MaxDepth = 4096
	// maxKeptPoints bounds the memory for distinct stacks, over all their calls.
	maxKeptPoints = 4 << 20
	cacheBits     = 14
)

// Origin says how a probe relates to the place that its stacks should start at.
type Origin struct {
	// Shown is that place. It stands in for the probed instruction, which may
	// be a cheaper neighbour, or the exit of a timed call.
	Shown *Point
	// Returned is set if Shown's function has returned already, to Moved bytes
	// before the probed instruction.
	Returned bool
	Moved    int64
	// KnowsEntry is set if the stack pointer plus EntryStack is its value at the
	// function's entry, which spares the need for unwind info.
	KnowsEntry bool
	EntryStack int64
}

// Stack is one distinct chain of calls.
type Stack struct {
	// key packs the numbers of its points, innermost first.
	key       string
	cut       reason.Code
	described *result.Stack
}

// Unwinder is not safe for concurrent use, except as Describe says.
type Unwinder struct {
	// KeepMangled shows functions as the linker names them.
	KeepMangled bool

	machine elf.Machine
	abi     *isa.ABI
	history *addrspace.History
	// addressMask strips the signature that arm64 may add to a return address.
	addressMask uint64

	// debugMutex guards finder and the modules' symbols. Unwinding needs them only
	// for code that has no unwind info.
	debugMutex sync.Mutex
	finder     *debugfile.Finder

	modules     map[*addrspace.Image]*module
	pointsMutex sync.Mutex
	points      []*Point
	cache       [1 << cacheBits]cached

	stacks     map[stackKey]*Stack
	keptPoints int
	walker     walker
	names      names
}

// cached is the point that an address of a space was last found to be.
type cached struct {
	space   *addrspace.Space
	address uint64
	point   *Point
}

// stackKey tells stacks apart.
type stackKey struct {
	points string
	cut    reason.Code
}

// New returns an unwinder for the processes that history follows.
func New(machine elf.Machine, history *addrspace.History, finder *debugfile.Finder) *Unwinder {
	u := &Unwinder{
		machine: machine, abi: isa.ABIOf(machine), history: history, finder: finder,
		modules: map[*addrspace.Image]*module{}, names: names{numbers: map[result.Frame]uint32{}},
	}
	u.addressMask = math.MaxUint64
	if machine == elf.EM_AARCH64 {
		u.addressMask = 1<<48 - 1
	}
	u.walker.Unwinder = u
	u.Forget()
	return u
}

// PointOf returns the place that a site stands for.
func (u *Unwinder) PointOf(site *plan.Site) *Point {
	image := u.history.Adopt(site.File.Descriptor, site.File.Path)
	if image == nil {
		return nil
	}
	return u.add(&Point{module: u.module(image), address: site.Address - uint64(site.Moved), named: &site.Named})
}

// Unwind returns the sample's stack. It is nil if that is a new one and there is
// no room left for it; Forget makes room.
func (u *Unwinder) Unwind(sample *capture.Sample, origin *Origin) (*Stack, capture.Reach) {
	w := &u.walker
	cut := w.walk(sample, origin, true)
	if cut != "" && cut != reason.StackTooDeep {
		cut = w.walk(sample, origin, false)
	}
	packed := unsafe.String((*byte)(unsafe.Pointer(unsafe.SliceData(w.found))), 4*len(w.found))
	stack := u.stacks[stackKey{packed, cut}]
	if stack == nil && u.keptPoints < maxKeptPoints {
		const overhead = 32 // What a stack takes besides its points, counted in points.
		stack = &Stack{key: strings.Clone(packed), cut: cut}
		u.stacks[stackKey{stack.key, cut}] = stack
		u.keptPoints += len(w.found) + overhead
	}
	return stack, w.reach
}

// Forget drops the stacks seen so far; equal ones will no longer be identical to them.
func (u *Unwinder) Forget() {
	u.stacks, u.keptPoints = map[stackKey]*Stack{}, 0
	u.names.stacks = map[stackKey]*result.Stack{}
}

// pointAt returns nil for an address that is in no code.
func (u *Unwinder) pointAt(pid uint32, space *addrspace.Space, address uint64) *Point {
	const golden = 0x9e3779b97f4a7c15
	entry := &u.cache[address*golden>>(64-cacheBits)]
	if entry.address == address && entry.space == space {
		return entry.point
	}
	mapping := space.Find(address)
	if mapping == nil {
		return nil
	}
	m := u.module(u.history.Open(pid, mapping))
	*entry = cached{space, address, u.point(m, m.linkAddress(mapping, address))}
	return entry.point
}

func (u *Unwinder) point(m *module, address uint64) *Point {
	if m.points[address] == nil {
		m.points[address] = u.add(&Point{module: m, address: address})
	}
	return m.points[address]
}

func (u *Unwinder) add(p *Point) *Point {
	u.pointsMutex.Lock()
	defer u.pointsMutex.Unlock()
	p.number, u.points = uint32(len(u.points)), append(u.points, p)
	return p
}
