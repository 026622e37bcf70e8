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

// trapCost is what the kernel spends on one hit, around the program.
type trapCost struct {
	// atReturn is for the second half of a kernel return probe.
	trap, atReturn trapTime
}

// trapTime is what a trap takes, with how far a hit may be from that, and one
// that finds the caches cold. All are in nanoseconds.
type trapTime struct{ typical, uncertainty, coldUncertainty int64 }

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
	timed := slices.ContainsFunc(events, (*plan.Event).IsTimed)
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
	if !c.stubs.events[number].IsTimed() {
		whole := make([]int64, estimateCalls)
		for i := range whole {
			whole[i] = timeCall(stub)
		}
		return trapCost{trap: trapFrom(whole)}
	}
	var gaps, rests []int64
	var before sampleTally
	for range correctionCalls {
		whole := timeCall(stub)
		// With no cost known yet, the duration is the trap alone, and the
		// correction is the entry's program.
		after := c.timing.tallies.of(c.timing.planEvents + number).Sums
		gap, program := int64(after.TotalNs-before.TotalNs), int64(after.CorrectionNs-before.CorrectionNs)
		gaps, rests = append(gaps, gap), append(rests, max(whole-gap-2*program, 0))
		before = after
	}
	return trapCost{trap: trapFrom(gaps), atReturn: trapFrom(rests)}
}

func timeCall(stub func()) int64 {
	start := time.Now()
	stub()
	return int64(time.Since(start))
}

// trapFrom sums up the times of a trap. Their spread shows the noise of a few
// milliseconds, but not how a machine's speed drifts later, as when another
// guest takes the core's second thread: that was seen to move a trap by 35%. A
// trap that finds the caches cold was seen to take up to four times as long.
func trapFrom(samples []int64) trapTime {
	const driftPercent, coldFactor = 40, 4
	slices.Sort(samples)
	typical := quantile(samples, 0.5)
	uncertainty := max(quantile(samples, 0.9)-quantile(samples, 0.1), typical*driftPercent/100)
	return trapTime{typical, uncertainty, uncertainty + coldFactor*typical}
}

func quantile(sorted []int64, share float64) int64 { return sorted[int(share*float64(len(sorted)-1))] }

// timeOf is what a hit of p takes outside the program.
func (c costs) timeOf(p probe) trapTime {
	switch {
	case p.repeats:
		return trapTime{}
	case p.atReturn:
		return c[p.kind].atReturn
	}
	return c[p.kind].trap
}

// trapOf is timeOf as the sampling program takes it.
func (c costs) trapOf(p probe) sampleTrap {
	t := c.timeOf(p)
	return sampleTrap{
		Ns: uint32(t.typical), UncertaintyNs: uint32(t.uncertainty), ColdUncertaintyNs: uint32(t.coldUncertainty),
	}
}
