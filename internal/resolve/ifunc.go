package resolve

import (
	"fmt"
	"slices"
	"strings"

	"utrace/internal/binary/object"
	"utrace/internal/binary/symname"
	"utrace/internal/fetch"
	"utrace/internal/reason"
	"utrace/internal/resolve/place"
)

// addImplementations probes all that a resolver may choose: which one it does
// choose depends on the processor and on the process's environment.
func (b *binary) addImplementations(m *match, resolver *function) {
	addresses, complete := b.code.Implementations(b.extent(resolver))
	skip := ""
	switch {
	case slices.Contains([]string{"time", "gettimeofday", "__gettimeofday"}, resolver.name):
		addresses, skip = nil, "runs in the kernel's vDSO, which cannot be probed"
	case len(addresses) == 0:
		skip = "an IFUNC whose implementations cannot be found; name the one that runs"
	case !complete:
		skip = "an IFUNC that may also choose implementations that cannot be found; name the one that runs"
	}
	if skip != "" {
		m.spots = append(m.spots, spot{address: resolver.start, kind: place.Entry, function: resolver, skip: reason.UnknownIFunc.Because(skip)})
	}
	var fallbacks []uint64
	for _, address := range addresses {
		fallbacks = append(fallbacks, b.leadsTo(address)...)
	}
	for _, address := range addresses {
		f := b.functions().at(address)
		if f == nil || f.start != address {
			f = &function{start: address, end: address}
		}
		at := spot{address: address, kind: place.Entry, function: f, chosen: true}
		if slices.Contains(fallbacks, address) {
			if at.unlessChosen = b.unlessChosen(resolver, address); at.unlessChosen == nil {
				label, _ := b.label(address, f)
				m.notes = appendNew(m.notes, "a call counts twice if its implementation falls back on the one at "+label)
			}
		}
		m.spots = append(m.spots, at)
	}
	if others := b.sharing(resolver, addresses); len(others) > 0 {
		note := fmt.Sprintf("%s shares code with %s, whose calls count too", b.shown(resolver.name), strings.Join(others, ", "))
		m.notes = appendNew(m.notes, note)
	}
}

// unlessChosen compares an implementation with the resolver's choice, if the
// file keeps that. Where another was chosen, its hits are that one's fallbacks.
func (b *binary) unlessChosen(resolver *function, implementation uint64) fetch.Expr {
	for slot := range b.file.FunctionSlots() {
		if slot.Kind == object.ResolvedSlot && slot.Symbol == "" && slot.Target == resolver.start {
			return fetch.AtAddress(slot.Address).Deref(wordSize).Combine(fetch.Subtract, fetch.AtAddress(implementation))
		}
	}
	return nil
}

// requireChosen adds a last comparison to the event's condition, which holds at
// a site unless its hits are fallbacks.
func (e *eventBuilder) requireChosen(spots []spot) error {
	if !slices.ContainsFunc(spots, func(at spot) bool { return at.unlessChosen != nil }) {
		return nil
	}
	e.chosen = &fetch.Condition{Logic: fetch.Compare, Comparison: e.reader.comparisons()}
	if e.chosen.Comparison == fetch.MaxComparisons {
		return fmt.Errorf("a condition on this IFUNC may hold only %d comparisons", fetch.MaxComparisons-1)
	}
	if e.Condition == nil {
		e.Condition = e.chosen
	} else {
		e.Condition = &fetch.Condition{Logic: fetch.Both, Left: e.Condition, Right: e.chosen}
	}
	return nil
}

func (e eventBuilder) chosenComparison(at spot) fetch.Comparison {
	difference := at.unlessChosen
	if difference == nil {
		difference = fetch.Constant(0)
	}
	return fetch.Comparison{Index: e.chosen.Comparison, Value: scalar(fetch.Hex, wordSize, difference), Relation: fetch.Is}
}

// sharing names the other IFUNCs that may choose one of addresses.
func (b *binary) sharing(resolver *function, addresses []uint64) []string {
	if b.implementers == nil {
		b.implementers = map[uint64][]*function{}
		for _, f := range b.resolvers() {
			implementations, _ := b.code.Implementations(b.extent(f))
			for _, address := range implementations {
				b.implementers[address] = append(b.implementers[address], f)
			}
		}
	}
	var names []string
	for _, address := range addresses {
		for _, other := range b.implementers[address] {
			if other.start != resolver.start && other.name != resolver.name {
				names = appendNew(names, b.shown(other.name))
			}
		}
	}
	slices.Sort(names)
	return names
}

// resolvers returns each IFUNC once, under the best of its names.
func (b *binary) resolvers() map[uint64]*function {
	resolvers := map[uint64]*function{}
	for i := range b.functions().all {
		f := &b.functions().all[i]
		if known := resolvers[f.start]; f.resolver && (known == nil || symname.CompareAliases(f.name, f.local, known.name, known.local) < 0) {
			resolvers[f.start] = f
		}
	}
	return resolvers
}

func appendNew(texts []string, more ...string) []string {
	for _, text := range more {
		if !slices.Contains(texts, text) {
			texts = append(texts, text)
		}
	}
	return texts
}
