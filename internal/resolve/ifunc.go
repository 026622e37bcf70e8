package resolve

import (
	"fmt"
	"slices"
	"strings"

	"utrace/internal/binary"
	"utrace/internal/binary/object"
	"utrace/internal/binary/symname"
	"utrace/internal/fetch"
	"utrace/internal/reason"
	"utrace/internal/resolve/place"
)

const pointerSize = 8

// ifuncFinder finds the code that runs for a GNU IFUNC, whose symbol only names
// the resolver that chooses it.
type ifuncFinder struct {
	*target
	// implementers maps code that an IFUNC may choose to the IFUNCs that do.
	implementers map[uint64][]*binary.Function
}

// addImplementations probes all that a resolver may choose: which one it does
// choose depends on the processor and on the process's environment.
func (fi *ifuncFinder) addImplementations(m *match, resolver *binary.Function) {
	addresses, complete := fi.calls.Implementations(fi.extent(resolver))
	skip := ""
	switch {
	case slices.Contains([]string{"time", "gettimeofday", "__gettimeofday"}, resolver.Name):
		addresses, skip = nil, "runs in the kernel's vDSO, which cannot be probed"
	case len(addresses) == 0:
		skip = "an IFUNC whose implementations cannot be found; name the one that runs"
	case !complete:
		skip = "an IFUNC that may also choose implementations that cannot be found; name the one that runs"
	}
	if skip != "" {
		m.locations = append(m.locations, location{
			address: resolver.Start, kind: place.Entry, function: resolver, skip: reason.UnknownIFunc.Because(skip),
		})
	}
	var fallbacks []uint64
	for _, address := range addresses {
		fallbacks = append(fallbacks, fi.calls.Callees(address)...)
	}
	for _, address := range addresses {
		f := fi.file.Functions().At(address)
		if f == nil || f.Start != address {
			f = &binary.Function{Start: address, End: address}
		}
		at := location{address: address, kind: place.Entry, function: f, chosen: true}
		if slices.Contains(fallbacks, address) {
			at.unlessChosen = fi.unlessChosen(resolver, address)
			if at.unlessChosen == nil {
				label, _ := fi.names.label(address, f)
				m.notes = appendNew(m.notes,
					"a call counts twice if its implementation falls back on the one at "+label)
			}
		}
		m.locations = append(m.locations, at)
	}
	if others := fi.sharing(resolver, addresses); len(others) > 0 {
		note := fmt.Sprintf("%s shares code with %s, whose calls count too",
			fi.names.shown(resolver.Name), strings.Join(others, ", "))
		m.notes = appendNew(m.notes, note)
	}
}

// unlessChosen compares an implementation with the resolver's choice, if the
// file keeps that. Where another was chosen, its hits are that one's fallbacks.
func (fi *ifuncFinder) unlessChosen(resolver *binary.Function, implementation uint64) fetch.Expr {
	for slot := range fi.file.FunctionSlots() {
		if slot.Kind == object.ResolvedSlot && slot.Symbol == "" && slot.Target == resolver.Start {
			choice := fetch.AtAddress(slot.Address).Deref(pointerSize)
			return choice.Combine(fetch.Subtract, fetch.AtAddress(implementation))
		}
	}
	return nil
}

// requireChosen adds a last comparison to the event's condition, which holds at
// a site unless its hits are fallbacks.
func (e *eventBuilder) requireChosen(locations []location) error {
	if !slices.ContainsFunc(locations, func(at location) bool { return at.unlessChosen != nil }) {
		return nil
	}
	e.chosen = &fetch.Condition{Logic: fetch.Compare, Comparison: e.reader.Comparisons()}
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

func (e eventBuilder) chosenComparison(at location) fetch.Comparison {
	difference := at.unlessChosen
	if difference == nil {
		difference = fetch.Constant(0)
	}
	value := fetch.Value{Kind: fetch.Hex, Size: pointerSize, TypeName: "x64", Expr: difference}
	return fetch.Comparison{Index: e.chosen.Comparison, Value: value, Relation: fetch.Is}
}

// sharing names the other IFUNCs that may choose one of addresses.
func (fi *ifuncFinder) sharing(resolver *binary.Function, addresses []uint64) []string {
	if fi.implementers == nil {
		fi.implementers = map[uint64][]*binary.Function{}
		for _, f := range fi.resolvers() {
			implementations, _ := fi.calls.Implementations(fi.extent(f))
			for _, address := range implementations {
				fi.implementers[address] = append(fi.implementers[address], f)
			}
		}
	}
	var names []string
	for _, address := range addresses {
		for _, other := range fi.implementers[address] {
			if other.Start != resolver.Start && other.Name != resolver.Name {
				names = appendNew(names, fi.names.shown(other.Name))
			}
		}
	}
	slices.Sort(names)
	return names
}

// resolvers returns each IFUNC once, under the best of its names.
func (fi *ifuncFinder) resolvers() map[uint64]*binary.Function {
	resolvers := map[uint64]*binary.Function{}
	for i := range fi.file.Functions().All() {
		f := &fi.file.Functions().All()[i]
		known := resolvers[f.Start]
		if f.IFunc && (known == nil || symname.CompareAliases(f.Name, f.Local, known.Name, known.Local) < 0) {
			resolvers[f.Start] = f
		}
	}
	return resolvers
}
