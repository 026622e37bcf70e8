package resolve

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"utrace/internal/binary/symname"
	"utrace/internal/plan"
	"utrace/internal/reason"
	"utrace/internal/resolve/place"
	"utrace/internal/resolve/values"
)

// call is one function with the ways in which its calls begin and end.
type call struct {
	location
	atEntry, atExit values.Reading
	// byKernel replaces the exits with a kernel return probe.
	byKernel bool
	exits    place.Exits
}

// addCalls probes both ends of each function. Returns that need no entry are
// plain hits, which cost half as much.
func (e eventBuilder) addCalls(locations []location, mode plan.Mode) error {
	var calls []call
	for _, at := range locations {
		if why := whyNoReturn(at); why.IsSet() {
			e.skip(at, why)
			continue
		}
		c, err := e.newCall(at, mode)
		if err != nil {
			return err
		}
		calls = append(calls, c)
	}
	if mode == plan.Returns && !slices.ContainsFunc(calls, call.needsEntry) {
		for _, c := range calls {
			e.addReturns(c, plan.Hit)
		}
		return nil
	}
	e.Mode = mode
	for pair, c := range calls {
		e.addPair(c, pair)
	}
	return nil
}

func whyNoReturn(at location) reason.Reason {
	switch {
	case at.skip.IsSet():
		return at.skip
	case at.inlined != "":
		return reason.NoReturn.Because("an inlined copy has no return to probe; --no-inlines leaves such copies out")
	case at.function == nil:
		return reason.NoReturn.Because("not the entry of a function, so it has no return")
	case at.function.Piece == symname.Cold:
		return reason.NoReturn.Because("a cold part is jumped to, not called")
	}
	return reason.Reason{}
}

func (e eventBuilder) newCall(at location, mode plan.Mode) (call, error) {
	c := call{location: at}
	c.atEntry, c.atExit = e.read(at, values.EntryValues), e.read(at, values.Results)
	if mode == plan.Returns {
		values.MoveToExit(&c.atEntry, &c.atExit)
	}
	readsInPlace := c.atExit.NeedsFunction()
	function := at.target.extent(at.function)
	if note := at.target.suspensionNote(at.function); note != "" {
		e.note(note)
	}
	if e.options.Returns == KernelReturns {
		err := at.target.code.KernelReturnValid(function)
		if err != nil && function.Go {
			return c, fmt.Errorf("--returns=kernel is refused: %w", err)
		}
		if err == nil && readsInPlace {
			err = errors.New("a register or a global cannot be read once the function has returned")
		}
		c.byKernel = err == nil
		if err != nil {
			e.note(fmt.Sprintf("--returns=kernel does not apply: %v", err))
		}
	}
	if !c.byKernel {
		c.exits = at.target.exits.Exits(function, at.needs(c.atExit, true))
	}
	return c, nil
}

// needsEntry reports whether an exit alone proves too little: the code that a
// function jumps to, and assembly that an IFUNC chooses, also end other calls.
func (c call) needsEntry() bool {
	return c.byKernel || c.chosen || !c.atEntry.IsEmpty() || len(c.atExit.ForEntry) > 0 ||
		slices.ContainsFunc(c.exits.Sites, func(exit place.Exit) bool { return exit.Kind != place.Return })
}

func (e eventBuilder) addPair(c call, pair int) {
	c.kind = place.Entry
	atEntry := c.atEntry.Saving(c.atExit)
	enter := e.addSite(c.location, plan.Enter, atEntry, place.Request{Timed: true, KeepStack: c.byKernel})
	if enter == nil {
		return
	}
	enter.Pair = pair
	enter.Values, enter.Saved = values.SplitSaved(enter.Values, c.atExit)
	if c.byKernel {
		exit := *enter
		exit.Role, exit.Values, exit.Comparisons = plan.KernelReturn, c.atExit.Values, c.atExit.Comparisons
		exit.Saved = nil
		e.Sites = append(e.Sites, exit)
		return
	}
	roles := [...]plan.Role{
		place.Return: plan.Return, place.TailReturn: plan.TailReturn,
		place.Landing: plan.Landing, place.Bypass: plan.Bypass,
	}
	for _, exit := range c.exits.Sites {
		reading := c.atExit
		if exit.Kind == place.Bypass {
			reading = values.Reading{}
		}
		site := e.appendSite(c.location, exit.Site, roles[exit.Kind], reading)
		site.Pair, site.Jumps, site.EntryStack = pair, exit.Jumps, exit.EntryStack
	}
	e.reportUnseen(c)
}

// addReturns probes a function's own return instructions, without its entry.
func (e eventBuilder) addReturns(c call, role plan.Role) {
	leaves := false
	for _, exit := range c.exits.Sites {
		if exit.Kind == place.Return {
			e.appendSite(c.location, exit.Site, role, c.atExit)
		}
		leaves = leaves || exit.Kind != place.Return
	}
	if leaves {
		e.skip(c.location, reason.UnseenExit.Because("also ends in a tail call, where a span cannot start or end"))
	}
	e.reportUnseen(c)
}

// reportUnseen says which returns pass no site. A timed call then shows as
// unfinished, but a count of returns would just be short.
func (e eventBuilder) reportUnseen(c call) {
	label, name := c.target.names.label(c.address, c.function)
	name = cmp.Or(name, label)
	for _, unseen := range c.exits.Unseen {
		if e.Mode == plan.Calls {
			e.note(name + " " + unseen)
		} else {
			e.skip(c.location, reason.UnseenExit.Because(unseen))
		}
	}
	if len(c.exits.Sites) == 0 && len(c.exits.Unseen) == 0 {
		e.note(name + " never returns")
	}
}

func (e eventBuilder) addSpan(pending *pendingEvent) {
	e.Mode = plan.Spans
	startValues := values.EntryValues
	if !pending.probe.End.Return {
		startValues = values.Everything
	}
	e.addSpanPoint(pending.locations, pending.probe.Point.Return, plan.SpanStart, startValues)
	starts := len(e.Sites)
	e.addSpanPoint(pending.ends, pending.probe.End.Return, plan.SpanEnd, values.Everything&^startValues)
	if starts == 0 {
		e.Sites = nil
	}
	// Both ends must name the thread of control in the same way.
	if slices.ContainsFunc(e.Sites, func(site plan.Site) bool { return !site.Goroutine }) {
		for i := range e.Sites {
			e.Sites[i].Goroutine = false
		}
	}
}

func (e eventBuilder) addSpanPoint(locations []location, atReturn bool, role plan.Role, wanted values.Selection) {
	for _, at := range locations {
		if !atReturn {
			e.addSite(at, role, e.read(at, wanted), place.Request{Timed: true})
			continue
		}
		if why := whyNoReturn(at); why.IsSet() {
			e.skip(at, why)
			continue
		}
		c := call{location: at}
		c.atEntry, c.atExit = e.read(at, wanted&values.EntryValues), e.read(at, wanted&values.Results)
		values.MoveToExit(&c.atEntry, &c.atExit)
		c.atExit.Join(c.atEntry.Lost("not known any more when the function returns"))
		c.exits = at.target.exits.Exits(at.target.extent(at.function), at.needs(c.atExit, true))
		e.addReturns(c, role)
	}
}
