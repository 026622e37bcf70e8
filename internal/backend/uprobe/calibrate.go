package uprobe

import (
	"fmt"
	"os"
	"slices"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"utrace/internal/backend"
	"utrace/internal/plan"
)

// What a trap costs differs tenfold between machines, so it is measured:
// utrace probes empty functions of its own with the program that it has loaded.

const (
	stubSize = 64
	// An estimate of the overhead needs fewer calls than a correction does.
	estimateCalls, correctionCalls = 100, 400
)

// trapCost is what one hit takes, in nanoseconds.
type trapCost struct {
	// trap is spent in the kernel around the program; returnTrap likewise, at
	// the second half of a kernel return probe.
	trap, returnTrap int64
	program          int64
}

// costs has the cost of each kind of trap that a run has.
type costs map[trapKind]trapCost

// stubs is a file with one function for each kind of trap that a plan has.
type stubs struct {
	file   *plan.File
	kinds  []trapKind
	events []*plan.Event
}

func newStubs(events []*plan.Event) (*stubs, error) {
	s := &stubs{}
	timed := slices.ContainsFunc(events, isTimed)
	for _, e := range events {
		for _, site := range e.Sites {
			for _, hooksReturn := range []bool{false, site.Role == plan.KernelReturn} {
				if kind := (trapKind{site.Cost, hooksReturn}); !slices.Contains(s.kinds, kind) {
					s.kinds = append(s.kinds, kind)
				}
			}
		}
	}
	descriptor, err := unix.MemfdCreate("utrace", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("cannot make a file to calibrate on: %w", err)
	}
	s.file = &plan.File{Path: "the calibration code", Descriptor: os.NewFile(uintptr(descriptor), "calibration")}
	code := make([]byte, stubSize*(len(s.kinds)+1))
	for i, kind := range s.kinds {
		copy(code[stubOffset(i):], stubBodies[kind.cost]+stubReturn)
		s.events = append(s.events, s.eventFor(kind, stubOffset(i), timed || kind.hooksReturn))
	}
	if _, err := s.file.Descriptor.Write(code); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func stubOffset(number int) uint64 { return uint64(number+1) * stubSize }

func (s *stubs) eventFor(kind trapKind, offset uint64, timed bool) *plan.Event {
	entry := plan.Site{File: s.file, Offset: offset, Cost: kind.cost}
	if !timed {
		return &plan.Event{Sites: []plan.Site{entry}}
	}
	exit := entry
	entry.Role, exit.Role = plan.Enter, plan.KernelReturn
	if !kind.hooksReturn {
		exit.Role, exit.Cost = plan.Return, stubReturnCost
		exit.Offset += uint64(len(stubBodies[kind.cost]))
	}
	return &plan.Event{Mode: plan.Calls, Sites: []plan.Site{entry, exit}}
}

func (s *stubs) close() { _ = s.file.Descriptor.Close() }

// calibration finds out the costs of a run's traps.
type calibration struct {
	stubs   *stubs
	linker  *linker
	options backend.Options
	// program is the name of the one that is loaded, and timing is that program
	// if it pairs entries with exits.
	program string
	timing  *sampling
}

// costs always measures where a duration or the guard depends on it.
func (c *calibration) costs() (costs, error) {
	if c.options.NoCache || c.options.Detachable || c.timing != nil {
		return c.measureAll()
	}
	cache := openCostCache(fmt.Sprintf("%s link, %s program", c.options.Link, c.program))
	if recalled, ok := cache.recall(c.stubs.kinds); ok {
		return recalled, nil
	}
	measured, err := c.measureAll()
	if err == nil {
		cache.save(measured)
	}
	return measured, err
}

// measureAll leaves its links to Close, where they share a grace period.
func (c *calibration) measureAll() (costs, error) {
	size := int(stubOffset(len(c.stubs.kinds)))
	code, err := unix.Mmap(int(c.stubs.file.Descriptor.Fd()), 0, size, unix.PROT_READ|unix.PROT_EXEC, unix.MAP_PRIVATE)
	if err != nil {
		return nil, fmt.Errorf("cannot map code to calibrate on: %w", err)
	}
	defer func() { _ = unix.Munmap(code) }()
	if _, err := c.linker.attach(os.Getpid(), true); err != nil {
		return nil, err
	}
	measured := costs{}
	for i, kind := range c.stubs.kinds {
		measured[kind] = c.measure(asFunction(unsafe.Pointer(&code[stubOffset(i)])), i)
	}
	if c.timing == nil {
		return measured, nil
	}
	return measured, c.timing.tellCosts(measured)
}

// asFunction relies on a func value pointing to a word that holds its code's address.
func asFunction(code unsafe.Pointer) func() {
	closure := &code
	return *(*func())(unsafe.Pointer(&closure))
}

func (c *calibration) measure(stub func(), number int) trapCost {
	timed := isTimed(c.stubs.events[number])
	calls := estimateCalls
	if timed {
		calls = correctionCalls
	}
	var whole, gaps, programs []int64
	var before sampleTally
	for range calls {
		start := time.Now()
		stub()
		whole = append(whole, int64(time.Since(start)))
		if timed {
			// With no cost known yet, the correction is the entry's program alone.
			after := c.timing.tallies.of(c.timing.planEvents + number).Sums
			gaps = append(gaps, int64(after.TotalNs-before.TotalNs))
			programs = append(programs, int64(after.CorrectionNs-before.CorrectionNs))
			before = after
		}
	}
	if !timed {
		return trapCost{trap: median(whole)}
	}
	cost := trapCost{trap: median(gaps), program: median(programs)}
	cost.returnTrap = max(median(whole)-cost.trap-2*cost.program, 0)
	return cost
}

func median(samples []int64) int64 {
	slices.Sort(samples)
	return samples[len(samples)/2]
}

// trapOf is what a hit of p takes outside the program.
func (c costs) trapOf(p probe) int64 {
	switch {
	case p.repeats:
		return 0
	case p.atReturn:
		return c[p.kind].returnTrap
	}
	return c[p.kind].trap
}
