// Package resolve turns probes and ELF files into a plan. It needs no privilege.
package resolve

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"utrace/internal/binary/object"
	"utrace/internal/plan"
	"utrace/internal/reason"
	"utrace/internal/resolve/locate"
	"utrace/internal/resolve/place"
	"utrace/internal/resolve/values"
	"utrace/internal/spec"
)

// MaxSites is the number of sites that one plan may hold.
const MaxSites = 1 << 20

var errTooManySites = fmt.Errorf("the probes have more than %d sites; narrow the patterns", MaxSites)

// ReturnProbes is the way in which the end of a call is seen.
type ReturnProbes uint8

// The ways.
const (
	AutoReturns        ReturnProbes = iota // the harmless way, which is InstructionReturns
	InstructionReturns                     // probes on return instructions
	KernelReturns                          // the kernel's, which replace the return address
)

// Options are everything but the probes that decides a plan.
type Options struct {
	Scope                          locate.Scope
	Latency, NoInlines, NoDemangle bool
	Returns                        ReturnProbes
	Placement                      place.Options
	// CommandLine is that of Scope.Command. It may set the environment, as env and sh do.
	CommandLine []string
	// FaultsWatched means that the run counts the calls that fault before a probe.
	FaultsWatched bool
	// Describe fills in each site's source line and instruction, which takes time.
	Describe              bool
	DebugDirs, SourceDirs []string
	// Exclude holds globs for the names of events that are left out.
	Exclude []string
	// NoCache keeps the search for a marker's file away from the index.
	NoCache bool
	// Progress, if set, is a terminal on which downloads draw a bar.
	Progress io.Writer
}

// Build resolves probes. It needs no privilege and attaches nothing.
func Build(probes []spec.Probe, options Options) (*plan.Plan, error) {
	options.Latency = options.Latency || slices.ContainsFunc(probes, func(p spec.Probe) bool { return p.End != nil })
	files, err := newFileSet(&options)
	if err != nil {
		return nil, err
	}
	built := &plan.Plan{Close: files.close}
	err = object.Reading(func() (err error) {
		built.Events, err = eventsOf(probes, files)
		return err
	})
	if err != nil {
		files.close()
		return nil, err
	}
	shareSemaphores(built.Events)
	built.Files, built.Notes = filesOf(built.Events), files.locator.Notes
	for file, r := range files.resolvers {
		describeFile(built, r.planned, file, files.locator)
	}
	files.locator.CloseUnless(func(file *object.File) bool {
		r := files.resolvers[file]
		return r != nil && (r.resolved || slices.Contains(built.Files, r.planned))
	})
	return built, nil
}

func eventsOf(probes []spec.Probe, files *fileSet) ([]*plan.Event, error) {
	var pending pendingEvents
	for i := range probes {
		if err := pending.add(&probes[i], files); err != nil {
			return nil, probes[i].Explain(err)
		}
	}
	if len(pending.all) == 0 && len(files.options.Exclude) > 0 {
		return nil, errors.New("--exclude leaves no event")
	}
	pending.findGlobals()
	pending.fence()
	readers := map[*spec.Probe]*values.Reader{}
	events := make([]*plan.Event, 0, len(pending.all))
	sites := 0
	for _, p := range pending.all {
		r := readers[p.probe]
		if r == nil {
			var err error
			if r, err = values.NewReader(p.probe, files.options.Latency); err != nil {
				return nil, p.probe.Explain(fmt.Errorf("%s: %w", p.probe.Head, err))
			}
			readers[p.probe] = r
		}
		event, err := newEvent(p, r, files.options)
		if err != nil {
			return nil, p.probe.Explain(fmt.Errorf("%s: %w", p.name, err))
		}
		sites += len(event.Sites)
		if sites > MaxSites {
			return nil, errTooManySites
		}
		events = append(events, event)
		*p = pendingEvent{}
	}
	for i := range probes {
		if err := readers[&probes[i]].NeverRead(); err != nil {
			return nil, probes[i].Explain(fmt.Errorf("%s: %w", probes[i].Head, err))
		}
	}
	return events, nil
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
