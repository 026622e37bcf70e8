package uprobe

import (
	"fmt"
	"slices"

	"utrace/internal/backend"
	"utrace/internal/backend/gowalk"
	"utrace/internal/binary/isa"
	"utrace/internal/fetch"
	"utrace/internal/plan"
	"utrace/internal/result"
)

// tables is a plan in the form that the sampling program reads.
type tables struct {
	flags    []sampleActionFlag // by event
	plain    []bool             // by event
	saved    []int              // by event: the most words that an entry saves
	layouts  []*layout
	probes   []sampleProbe
	actions  []sampleAction
	steps    []sampleStep
	patterns patterns
	// goPrograms is nil unless a Go value is walked.
	goPrograms *gowalk.Programs

	shownSize, valuesSize  int
	mostSteps, mostActions int
	pairsCalls, hasLoops   bool
}

// tableBuilder translates a catalog into tables.
type tableBuilder struct {
	*catalog
	options backend.Options
	tables  *tables
}

func usesRing(o backend.Options) bool { return o.Stream || o.Stacks != backend.NoStacks }

// onlyCounts reports whether the counting program is enough.
func onlyCounts(events []*plan.Event, options backend.Options) bool {
	return !slices.ContainsFunc(events, func(e *plan.Event) bool { return !isPlainCount(e, options) })
}

// isPlainCount reports whether the hits of an event's probes say all about it.
func isPlainCount(e *plan.Event, options backend.Options) bool {
	return !usesRing(options) && len(options.By) == 0 && e.Mode == plan.Hits && e.Condition == nil &&
		!slices.ContainsFunc(e.Sites, func(s plan.Site) bool { return len(s.Values) > 0 || s.HeadsLoop })
}

func hasValue(e *plan.Event, name string) bool {
	return name != "" && slices.ContainsFunc(e.Sites, func(s plan.Site) bool {
		return slices.ContainsFunc(s.Values, func(v fetch.Value) bool { return v.Name == name })
	})
}

// buildTables also gives each site its layout.
func buildTables(c *catalog, options backend.Options) (*tables, error) {
	t := &tableBuilder{c, options, &tables{}}
	t.addEvents()
	return t.tables, t.addProbes()
}

func (t *tableBuilder) addEvents() {
	numbers := map[string]int{}
	sites := t.sites
	for number, e := range t.events {
		t.layOut(sites[:len(e.Sites)], numbers)
		t.tables.flags = append(t.tables.flags, t.flagsOf(number, sites[:len(e.Sites)]))
		t.tables.pairsCalls = t.tables.pairsCalls || e.Mode != plan.Hits
		t.tables.plain = append(t.tables.plain, isPlainCount(e, t.options) && !t.calibrates(number))
		sites = sites[len(e.Sites):]
	}
	t.tables.valuesSize = t.tables.shownSize
}

func (t *tableBuilder) addProbes() error {
	pairs := map[[2]int]uint32{}
	for _, p := range t.probes {
		entry := sampleProbe{FirstAction: uint32(len(t.tables.actions)), Actions: uint32(len(p.sites))}
		for i, number := range p.sites {
			s := t.sites[number]
			action, err := t.actionOf(int(number), pairs)
			if err != nil {
				return fmt.Errorf("%s: %w", t.events[s.event].Name, err)
			}
			if i > 0 && t.sites[p.sites[i-1]].Role == s.Role && t.sites[p.sites[i-1]].Jumps == s.Jumps {
				action.Flags |= sampleActionFlagACTION_SAME_CALL
			}
			entry.InGoroutine |= bit[uint32](s.Goroutine)
			t.tables.actions = append(t.tables.actions, action)
		}
		if !slices.ContainsFunc(p.sites, func(s int32) bool { return !t.tables.plain[t.sites[s].event] }) {
			entry.Actions = 0
		}
		t.tables.probes = append(t.tables.probes, entry)
		t.tables.mostActions = max(t.tables.mostActions, len(p.sites))
	}
	return nil
}

// layOut puts the values of exits after those of any entry of the event.
func (t *tableBuilder) layOut(sites []site, numbers map[string]int) {
	saved := 0
	for i := range sites {
		saved = max(saved, len(sites[i].Saved))
	}
	t.tables.saved = append(t.tables.saved, saved)
	end := saved * scalarFieldSize
	for _, exits := range []bool{false, true} {
		start := end
		for i := range sites {
			s := &sites[i]
			if s.Role.Counts() == exits {
				continue
			}
			s.layout = t.layoutOf(s, start)
			end = max(end, s.layout.end)
			s.layoutNumber = t.numberLayout(s.layout, numbers)
		}
	}
	t.tables.shownSize = max(t.tables.shownSize, end)
}

// numberLayout counts from 1, since a key's exit layout is 0 before the exit.
func (t *tableBuilder) numberLayout(l *layout, numbers map[string]int) int {
	signature := l.signature()
	if numbers[signature] == 0 {
		t.tables.layouts = append(t.tables.layouts, l)
		numbers[signature] = len(t.tables.layouts)
	}
	return numbers[signature]
}

func (t *tableBuilder) layoutOf(s *site, start int) *layout {
	values := slices.DeleteFunc(slices.Clone(s.Values), func(v fetch.Value) bool {
		return v.Name == t.options.Histogram || v.Name == t.options.Weight
	})
	if !s.Role.Counts() || t.calibrates(s.event) {
		return newLayout(s.event, values, start, t.options, t.goWalksAt(s.Site))
	}
	var keys []fetch.Value
	for _, name := range t.options.By {
		key, isRead := map[string]fetch.Value{
			"pid":  {Name: name, Kind: fetch.Unsigned, Size: wordSize, Expr: fetch.Expr{{Op: fetch.ProcessID}}},
			"tid":  {Name: name, Kind: fetch.Unsigned, Size: wordSize, Expr: fetch.Expr{{Op: fetch.ThreadID}}},
			"comm": {Name: name, Kind: fetch.CommandName},
		}[name]
		isShown := slices.ContainsFunc(s.Values, func(v fetch.Value) bool {
			sameKind := (v.Kind == fetch.CommandName) == (key.Kind == fetch.CommandName)
			return v.Name == name && sameKind && slices.Equal(v.Expr, key.Expr)
		})
		if isRead && !isShown {
			key.Name = keyName(t.events[s.event], name)
			keys = append(keys, key)
		}
	}
	l := newLayout(s.event, append(keys, values...), start, t.options, t.goWalksAt(s.Site))
	if slices.Contains(t.options.By, "site") {
		name := keyName(t.events[s.event], "site")
		l.constants = []result.Value{{Name: name, Kind: fetch.String, Text: []byte(s.Label)}}
	}
	return l
}

// keyName keeps a key of --by apart from a value of its name, such as kill's pid.
func keyName(e *plan.Event, key string) string {
	if hasValue(e, key) {
		return "$" + key
	}
	return key
}

func (t *tableBuilder) flagsOf(event int, sites []site) (flags sampleActionFlag) {
	e := t.events[event]
	set := func(flag sampleActionFlag, on bool) {
		if on {
			flags |= flag
		}
	}
	set(sampleActionFlagACTION_TIME, e.IsTimed())
	if t.calibrates(event) {
		return flags | sampleActionFlagACTION_INTERNAL
	}
	set(sampleActionFlagACTION_STREAM, usesRing(t.options))
	set(sampleActionFlagACTION_ANNOUNCE, t.options.Announce && e.IsTimed())
	set(sampleActionFlagACTION_MEASURE, hasValue(e, t.options.Histogram))
	set(sampleActionFlagACTION_SETTLE_AT_EXIT, e.Mode == plan.Returns || e.IsTimed() && t.options.Slower > 0)
	kernelGroups := !t.options.Stream && t.options.Stacks != backend.GroupedStacks
	for _, s := range sites {
		set(sampleActionFlagACTION_GROUP, kernelGroups && len(s.layout.values)+len(s.layout.constants) > 0)
		set(sampleActionFlagACTION_SETTLE_AT_EXIT, !s.Role.Counts() && len(s.Values)+len(s.Comparisons) > 0)
	}
	return flags
}

func (t *tableBuilder) actionOf(siteNumber int, pairs map[[2]int]uint32) (sampleAction, error) {
	s := t.sites[siteNumber]
	e := t.events[s.event]
	a := assembler{
		site: s.Site, stringLength: t.options.StringLength, patterns: &t.tables.patterns, end: t.tables.shownSize,
		goWalks: t.goWalksAt(s.Site),
	}
	a.assemble(s.layout, e.Condition, t.options, t.tables.saved[s.event])

	pair := [2]int{s.event, s.Pair}
	if e.Mode == plan.Spans {
		pair[1] = 0
	}
	if pairs[pair] == 0 {
		pairs[pair] = uint32(len(pairs) + 1)
	}
	action := sampleAction{
		Role: sampleRole(s.Role), Flags: t.tables.flags[s.event],
		Event: uint32(s.event), Site: uint32(siteNumber), Pair: pairs[pair], Layout: uint32(s.layoutNumber),
		FirstStep: uint32(len(t.tables.steps)), Steps: uint32(len(a.steps)),
		EntryStack: s.EntryStack,
	}
	if s.Role.Counts() {
		action.Flags |= sampleActionFlagACTION_COUNTS
	}
	if s.Role.Ends() {
		action.Flags |= sampleActionFlagACTION_ENDS
	}
	if s.HeadsLoop {
		action.Flags |= sampleActionFlagACTION_HEADS_LOOP
		t.tables.hasLoops = true
	}
	if s.Role == plan.KernelReturn {
		action.EntryStack = -isa.ABIOf(isa.Host).ReturnAddressSize
	}
	t.tables.steps = append(t.tables.steps, a.steps...)
	t.tables.mostSteps = max(t.tables.mostSteps, a.mostSteps())
	t.tables.valuesSize = max(t.tables.valuesSize, a.end)
	return action, a.err
}

func (t *tables) uses(ops ...sampleOp) bool {
	return slices.ContainsFunc(t.steps, func(step sampleStep) bool { return slices.Contains(ops, step.Op) })
}
