// Package resolve turns probes and ELF files into a plan. It needs no privilege.
package resolve

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"utrace/internal/binary/object"
	"utrace/internal/dwarf/debugfile"
	"utrace/internal/plan"
	"utrace/internal/reason"
	"utrace/internal/resolve/locate"
	"utrace/internal/resolve/place"
	"utrace/internal/spec"
)

// MaxSites is the number of sites that one plan may hold.
const MaxSites = 1 << 20

var errTooManySites = fmt.Errorf("the probes have more than %d sites; narrow the patterns", MaxSites)

// ReturnProbes is the way in which the end of a call is seen.
type ReturnProbes uint8

// The ways.
const (
	AutoReturns        ReturnProbes = iota // the kernel's where they are provably harmless
	InstructionReturns                     // probes on return instructions
	KernelReturns                          // the kernel's, which replace the return address
)

// Options are everything but the probes that decides a plan.
type Options struct {
	Scope                          locate.Scope
	Latency, NoInlines, NoDemangle bool
	Returns                        ReturnProbes
	Placement                      place.Options
	// FaultsWatched means that the run counts the calls that fault before a probe.
	FaultsWatched bool
	// Describe fills in each site's source line and instruction, which takes time.
	Describe              bool
	DebugDirs, SourceDirs []string
	// NoCache keeps the search for a marker's file away from the index.
	NoCache bool
	// Progress, if set, is a terminal on which downloads draw a bar.
	Progress io.Writer
}

// builder holds the files that one plan is made from.
type builder struct {
	options  Options
	locator  *locate.Locator
	finder   *debugfile.Finder
	binaries map[*object.File]*binary
}

func newBuilder(options Options) (*builder, error) {
	locator, err := locate.New(options.Scope)
	if err != nil {
		return nil, err
	}
	finder := &debugfile.Finder{Dirs: options.DebugDirs, Roots: locator.Roots(), Progress: options.Progress}
	return &builder{options, locator, finder, map[*object.File]*binary{}}, nil
}

func (b *builder) close() {
	b.finder.Close()
	b.locator.Close()
}

// Build resolves probes. It needs no privilege and attaches nothing.
func Build(probes []spec.Probe, options Options) (*plan.Plan, error) {
	options.Latency = options.Latency || slices.ContainsFunc(probes, func(p spec.Probe) bool { return p.End != nil })
	b, err := newBuilder(options)
	if err != nil {
		return nil, err
	}
	built := &plan.Plan{Close: b.close}
	err = object.Reading(func() (err error) {
		built.Events, err = b.events(probes)
		copyTexts(built.Events)
		return err
	})
	if err != nil {
		b.close()
		return nil, err
	}
	shareSemaphores(built.Events)
	built.Files, built.Notes = filesOf(built.Events), b.locator.Notes
	for file, bin := range b.binaries {
		bin.planned.BeyondCommand = b.locator.IsBeyondCommand(file)
	}
	b.locator.CloseUnless(func(file *object.File) bool {
		bin := b.binaries[file]
		return bin != nil && (bin.table != nil || slices.Contains(built.Files, bin.planned))
	})
	return built, nil
}

func (b *builder) events(probes []spec.Probe) ([]*plan.Event, error) {
	var drafts draftList
	for i := range probes {
		if err := b.draft(&probes[i], &drafts); err != nil {
			return nil, err
		}
	}
	drafts.fence()
	readers := map[*spec.Probe]*reader{}
	events := make([]*plan.Event, 0, len(drafts.all))
	sites := 0
	for _, d := range drafts.all {
		r := readers[d.probe]
		if r == nil {
			var err error
			if r, err = newReader(d.probe, b.options.Latency); err != nil {
				return nil, fmt.Errorf("%s: %w", d.probe.Head, err)
			}
			readers[d.probe] = r
		}
		event, err := newEvent(d, r, &b.options)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", d.name, err)
		}
		if sites += len(event.Sites); sites > MaxSites {
			return nil, errTooManySites
		}
		events = append(events, event)
		*d = draft{}
	}
	for i := range probes {
		if err := readers[&probes[i]].neverRead(); err != nil {
			return nil, fmt.Errorf("%s: %w", probes[i].Head, err)
		}
	}
	return events, nil
}

// open returns the files of a probe's target.
func (b *builder) open(probe *spec.Probe) ([]*binary, error) {
	var files []*object.File
	var err error
	if probe.Target == "" {
		files, err = b.filesWithMarker(probe.Point)
	} else {
		// A program's own name may start as perf's groups do.
		files, err = b.locator.Open(probe.Group + probe.Target)
		if probe.Group != "" && errors.Is(err, locate.ErrNotFound) {
			files, err = b.locator.Open(probe.Target)
		}
		if probe.Point.Kind == spec.Marker && errors.Is(err, locate.ErrNotFound) {
			files, err = b.indexedFiles(probe.Target, err)
		}
	}
	binaries := make([]*binary, len(files))
	for i, file := range files {
		binaries[i] = b.binary(file)
	}
	return binaries, err
}

func filesOf(events []*plan.Event) []*plan.File {
	var files []*plan.File
	for _, event := range events {
		for i := range event.Sites {
			if file := event.Sites[i].File; !slices.Contains(files, file) {
				files = append(files, file)
			}
		}
	}
	return files
}

// shareSemaphores gives all uses of an instruction one semaphore: the kernel
// keeps one uprobe for them, and refuses a user that names another.
func shareSemaphores(events []*plan.Event) {
	type instruction struct {
		file   *plan.File
		offset uint64
	}
	semaphores := map[instruction]uint64{}
	for _, event := range events {
		event.Sites = slices.DeleteFunc(event.Sites, func(site plan.Site) bool {
			at := instruction{site.File, site.Offset}
			if site.Semaphore != 0 && semaphores[at] == 0 {
				semaphores[at] = site.Semaphore
			}
			conflicts := site.Semaphore != 0 && semaphores[at] != site.Semaphore
			if conflicts {
				why := reason.BadMarker.Because("shares its instruction with a marker that has another semaphore")
				event.Skipped = append(event.Skipped, plan.Skip{File: site.File, Label: site.Label, Reason: why})
			}
			return conflicts
		})
	}
	for _, event := range events {
		for i := range event.Sites {
			site := &event.Sites[i]
			site.Semaphore = semaphores[instruction{site.File, site.Offset}]
		}
	}
}
