package resolve

import (
	"slices"

	"utrace/internal/binary/sdt"
	"utrace/internal/fetch"
	"utrace/internal/plan"
	"utrace/internal/reason"
	"utrace/internal/resolve/place"
)

// eventBuilder turns the spots of one draft into sites.
type eventBuilder struct {
	*plan.Event
	reader  *reader
	options *Options
	// chosen is the part of the condition that requireChosen added, or nil.
	chosen *fetch.Condition
	// kept holds the functions that have a Keep site.
	kept map[location]bool
}

func newEvent(d *draft, r *reader, options *Options) (*plan.Event, error) {
	e := eventBuilder{&plan.Event{Name: d.name, Kind: d.kind, Notes: d.notes, Condition: r.condition}, r, options, nil, map[location]bool{}}
	isCall := func(at spot) bool { return at.function != nil || at.inlined != "" }
	var err error
	if !d.probe.Point.Return || d.probe.End == nil {
		err = e.requireChosen(d.spots)
	}
	switch {
	case err != nil:
	case d.probe.End != nil:
		e.addSpan(d)
	case options.Latency && slices.ContainsFunc(d.spots, isCall):
		err = e.addCalls(d.spots, plan.Calls)
	case d.probe.Point.Return:
		err = e.addCalls(d.spots, plan.Returns)
	default:
		if options.Latency {
			e.note("counted, not timed: only a function, or a span POINT..POINT, has a duration")
		}
		for _, at := range d.spots {
			at = r.wherePossible(at)
			e.addSite(at, plan.Hit, r.read(at, everything), place.Request{})
		}
	}
	e.note(r.takeNotes()...)
	return e.Event, err
}

func (e eventBuilder) note(notes ...string) { e.Notes = appendNew(e.Notes, notes...) }

func (e eventBuilder) skip(at spot, why reason.Reason) {
	label, _ := at.binary.label(at.address, at.function)
	e.Skipped = append(e.Skipped, plan.Skip{File: at.binary.planned, Label: label, Reason: why})
}

// addSite places a probe for at. It returns nil, and says why, if there is no place.
func (e eventBuilder) addSite(at spot, role plan.Role, reading reading, request place.Request) *plan.Site {
	if at.skip.IsSet() {
		e.skip(at, at.skip)
		return nil
	}
	if e.chosen != nil && role != plan.SpanEnd {
		reading.comparisons = append(reading.comparisons, e.chosenComparison(at))
	}
	request.Kind, request.Address, request.Needs = at.kind, at.address, at.needs(reading, request.Timed)
	if at.function != nil {
		request.Function = at.binary.extent(at.function)
	}
	request.FaultsWatched = e.options.FaultsWatched && role == plan.Hit && reading.isEmpty() && e.Condition == nil
	placed, err := at.binary.code.Place(request)
	if err != nil {
		e.skip(at, reason.NoSafeInstruction.Of(err))
		return nil
	}
	e.keepEntries(at.binary, reading)
	headsLoop := role != plan.SpanEnd && e.addLoops(at, placed)
	site := e.appendSite(at, placed, role, reading)
	site.HeadsLoop = headsLoop
	if site.AtEntry = at.kind == place.Entry; site.AtEntry || role == plan.Enter {
		site.EntryStack = placed.StackDelta
	}
	return site
}

// addLoops watches the branches back to an entry, and reports whether there are any.
func (e eventBuilder) addLoops(at spot, entry place.Site) bool {
	if entry.CountsPasses {
		e.skip(at, reason.LoopToEntry.Because("a jump back to this first instruction, so each such pass counts as a call"))
	}
	for _, loop := range entry.Loops {
		e.appendSite(at, loop.Branch, plan.Loop, reading{})
		if loop.After != nil {
			e.appendSite(at, *loop.After, plan.LoopExit, reading{}).EntryStack = loop.After.StackDelta
		}
	}
	return len(entry.Loops) > 0
}

// appendSite records a placed probe. The result is valid until the next one.
func (e eventBuilder) appendSite(at spot, placed place.Site, role plan.Role, reading reading) *plan.Site {
	b := at.binary
	site := plan.Site{File: b.planned, Address: placed.Address, Role: role, Moved: placed.Moved(), Cost: placed.Cost, PassesFault: placed.PassesFault}
	site.Offset, _ = b.file.Offset(placed.Address)
	site.Label, site.Function = b.label(placed.Point, at.function)
	site.Goroutine = b.runsOnGoroutine(at)
	if placed.Point == at.address {
		site.Named = at.named()
	}
	if at.marker != nil {
		site.Semaphore, site.SharedSemaphorePage = at.marker.Semaphore, at.marker.Caveat != ""
	}
	for _, value := range reading.values {
		site.Values = append(site.Values, b.code.Rebase(placed, value))
	}
	for _, comparison := range reading.comparisons {
		comparison.Value = b.code.Rebase(placed, comparison.Value)
		site.Comparisons = append(site.Comparisons, comparison)
	}
	if e.options.Describe {
		site.Instruction = b.code.Text(placed.Address)
		site.SourceFile, site.Line = b.describe(at, placed.Point)
		if at.marker != nil {
			site.ArgumentTypes = sdt.Types(b.file.ELF.Machine, at.marker.Operands)
		}
	}
	e.Sites = append(e.Sites, site)
	return &e.Sites[len(e.Sites)-1]
}

func (at spot) named() (named plan.NamedPlace) {
	switch {
	case at.scope != nil && at.scope.Function != nil:
		named = plan.NamedPlace{Depth: 1, Function: at.scope.Function.Symbol(), File: at.scope.File, Line: at.scope.Line}
		for scope := at.scope.Function; scope.Parent != nil; scope = scope.Parent.Function() {
			named.Depth++
		}
	case at.kind == place.Entry:
		named.Depth = 1
	}
	return named
}

// needs is what a probe must still find where it is placed.
func (at spot) needs(reading reading, paired bool) place.Needs {
	needs := reading.needs()
	if paired && at.binary.runsOnGoroutine(at) {
		needs.Add(fetch.Value{Expr: fetch.InRegister(at.binary.abi.Goroutine)})
	}
	return needs
}

// runsOnGoroutine leaves out assembly, which need not keep g in its register.
func (b *binary) runsOnGoroutine(at spot) bool {
	f := at.function
	if f == nil && b.goTable() != nil {
		f = b.functions().at(at.address)
	}
	return f != nil && f.isGo && !f.goAssembly
}

// describe returns the source line of a spot, or of an exit at address.
func (b *binary) describe(at spot, address uint64) (file string, line int) {
	if address != at.address {
		at = spot{binary: b, address: address, kind: place.Literal}
	}
	if file, line = b.sourceLine(at); file == "" && b.goTable() != nil {
		if frames := b.goTable().Frames(address); len(frames) > 0 {
			return frames[0].File, frames[0].Line
		}
	}
	return file, line
}
