package resolve

import (
	"cmp"
	"slices"

	"utrace/internal/binary/sdt"
	"utrace/internal/fetch"
	"utrace/internal/plan"
	"utrace/internal/reason"
	"utrace/internal/resolve/place"
	"utrace/internal/resolve/values"
)

// eventBuilder turns the locations of one pending event into sites.
type eventBuilder struct {
	*plan.Event
	reader  *values.Reader
	options *Options
	// chosen is the part of the condition that requireChosen added, or nil.
	chosen *fetch.Condition
	// kept holds the functions that have a Keep site.
	kept map[instruction]bool
}

func newEvent(pending *pendingEvent, r *values.Reader, options *Options) (*plan.Event, error) {
	e := eventBuilder{
		Event:  &plan.Event{Name: pending.name, Kind: pending.kind, Notes: pending.notes, Condition: r.Condition()},
		reader: r, options: options, kept: map[instruction]bool{},
	}
	isCall := func(at location) bool { return at.function != nil || at.inlined != "" }
	var err error
	if !pending.probe.Point.Return || pending.probe.End == nil {
		err = e.requireChosen(pending.locations)
	}
	switch {
	case err != nil:
	case pending.probe.End != nil:
		e.addSpan(pending)
	case options.Latency && slices.ContainsFunc(pending.locations, isCall):
		err = e.addCalls(pending.locations, plan.Calls)
	case pending.probe.Point.Return:
		err = e.addCalls(pending.locations, plan.Returns)
	default:
		if options.Latency {
			e.note("counted, not timed: only a function, or a span POINT..POINT, has a duration")
		}
		for _, at := range pending.locations {
			at = at.wherePossible(r)
			e.addSite(at, plan.Hit, e.read(at, values.Everything), place.Request{})
		}
	}
	e.note(r.TakeNotes()...)
	return e.Event, err
}

func (e eventBuilder) note(notes ...string) { e.Notes = appendNew(e.Notes, notes...) }

func (e eventBuilder) read(at location, wanted values.Selection) values.Reading {
	if at.skip.IsSet() {
		return values.Reading{}
	}
	return e.reader.Read(at.forValues(), wanted)
}

func (e eventBuilder) skip(at location, why reason.Reason) {
	label, _ := at.target.names.label(at.address, at.function)
	e.Skipped = append(e.Skipped, plan.Skip{File: at.target.planned, Label: label, Reason: why})
}

// addSite places a probe for at. It returns nil, and says why, if there is no place.
func (e eventBuilder) addSite(at location, role plan.Role, reading values.Reading, request place.Request) *plan.Site {
	if request.Timed && !at.skip.IsSet() {
		at.skip = at.target.whyNoGoroutine(at)
	}
	if at.skip.IsSet() {
		e.skip(at, at.skip)
		return nil
	}
	if e.chosen != nil && role != plan.SpanEnd {
		reading.Comparisons = append(reading.Comparisons, e.chosenComparison(at))
	}
	request.Kind, request.Address, request.Needs = at.kind, at.address, at.needs(reading, request.Timed)
	if at.function != nil {
		request.Function = at.target.extent(at.function)
	}
	request.FaultsWatched = e.options.FaultsWatched && role == plan.Hit && reading.IsEmpty() && e.Condition == nil
	placed, err := at.target.placer.Place(request)
	if err != nil {
		e.skip(at, reason.NoSafeInstruction.Of(err))
		return nil
	}
	e.keepEntries(at.target, reading)
	headsLoop := role != plan.SpanEnd && e.addLoops(at, placed)
	site := e.appendSite(at, placed, role, reading)
	site.HeadsLoop = headsLoop
	site.AtEntry = at.kind == place.Entry
	if site.AtEntry || role == plan.Enter {
		site.EntryStack = placed.StackDelta
	}
	return site
}

// addLoops watches the branches back to an entry, and reports whether there are any.
func (e eventBuilder) addLoops(at location, entry place.Site) bool {
	if entry.CountsPasses {
		e.skip(at, reason.LoopToEntry.Because(
			"a jump back to this first instruction, so each such pass counts as a call"))
	}
	if len(entry.Loops) > 0 {
		label, name := at.target.names.label(at.address, at.function)
		e.note(cmp.Or(name, label) + " jumps back to its first instruction; that counts as a loop, " +
			"also where the source has a call of the function itself")
	}
	for _, loop := range entry.Loops {
		e.appendSite(at, loop.Branch, plan.Loop, values.Reading{})
		if loop.After != nil {
			e.appendSite(at, *loop.After, plan.LoopExit, values.Reading{}).EntryStack = loop.After.StackDelta
		}
	}
	return len(entry.Loops) > 0
}

// appendSite records a placed probe. The result is valid until the next one.
func (e eventBuilder) appendSite(at location, placed place.Site, role plan.Role, reading values.Reading) *plan.Site {
	t := at.target
	site := plan.Site{
		File: t.planned, Address: placed.Address, Role: role,
		Moved: placed.Moved(), Cost: placed.Cost, PassesFault: placed.PassesFault,
	}
	site.Offset, _ = t.file.Offset(placed.Address)
	site.Label, site.Function = t.names.label(placed.Point, at.function)
	site.Goroutine, site.GoProgram = t.runsOnGoroutine(at), t.values.GoProgram()
	if placed.Point == at.address {
		site.Named = at.named()
	}
	if at.marker != nil {
		site.Semaphore, site.SharedSemaphorePage = at.marker.Semaphore, at.marker.Caveat != ""
	}
	for _, value := range reading.Values {
		site.Values = append(site.Values, t.placer.Rebase(placed, value))
	}
	for _, comparison := range reading.Comparisons {
		comparison.Value = t.placer.Rebase(placed, comparison.Value)
		site.Comparisons = append(site.Comparisons, comparison)
	}
	if e.options.Describe {
		site.Instruction = t.code.Text(placed.Address)
		site.SourceFile, site.Line = t.describe(at, placed.Point)
		if at.marker != nil {
			site.ArgumentTypes = sdt.Types(t.file.ELF.Machine, at.marker.Operands)
		}
	}
	if warning := t.hashes.warning(placed.Address); warning != "" {
		e.note(warning)
	}
	e.Sites = append(e.Sites, site)
	return &e.Sites[len(e.Sites)-1]
}
