package resolve

import (
	"slices"

	"utrace/internal/binary/symname"
	"utrace/internal/resolve/place"
)

// copyingThunks returns the thunks into which the compiler copied their method's
// body, so that calls through them pass none of the spots.
func (b *binary) copyingThunks(spots []spot) (copying []spot, notes []string) {
	var thunks []*function
	var ways []uint64
	for _, at := range spots {
		if f := at.function; f != nil && !at.byPiece && f.piece < symname.Tail {
			thunks, ways = append(thunks, b.functions().thunks[f.name]...), append(ways, f.start)
		}
	}
	// One thunk may also lead to another.
	for _, thunk := range thunks {
		ways = append(ways, thunk.start)
	}
	isWay := func(address uint64) bool { return slices.Contains(ways, address) }
	for _, thunk := range thunks {
		targets, certain := b.departures(thunk.start, thunk.end)
		switch {
		case slices.ContainsFunc(targets[:certain], isWay), slices.ContainsFunc(spots, thunk.holdsCopy):
		case slices.ContainsFunc(targets, isWay):
			// Either it only leads there, or the copied body calls itself.
			notes = appendNew(notes, "calls through the "+b.shown(thunk.symbol)+" count only if they go on to the method")
		default:
			// Its first argument is not the method's.
			clone := *thunk
			clone.piece = symname.Clone
			copying = append(copying, spot{address: thunk.start, kind: place.Entry, function: &clone})
		}
	}
	return copying, notes
}

func (f *function) holdsCopy(at spot) bool {
	return at.inlined != "" && at.address >= f.start && at.address < f.end
}

// wrapsDestructor recognises a variant of a destructor that calls another of the
// spots, or holds an inlined copy of one, before it frees the object or destroys
// its virtual bases.
func (b *binary) wrapsDestructor(f *function, spots []spot) bool {
	class, variant, ok := symname.Destructor(f.name)
	if !ok || variant > '1' {
		return false
	}
	targets := b.leadsTo(f.start)
	return slices.ContainsFunc(spots, func(other spot) bool {
		if other.function == nil {
			return f.holdsCopy(other) && isLaterVariant(other.inlined, class, variant)
		}
		return slices.Contains(targets, other.address) && isLaterVariant(other.function.name, class, variant)
	})
}

// isInnerDestructor recognises an inlined variant that an inlined earlier one wraps.
func isInnerDestructor(at spot) bool {
	if at.scope.Function.Parent == nil {
		return false
	}
	outer := at.scope.Function.Parent.Function()
	class, variant, ok := symname.Destructor(outer.Symbol())
	// gcc gives all inlined variants one name.
	return ok && outer.IsInlined() &&
		(isLaterVariant(at.inlined, class, variant) || at.inlined == outer.Symbol() && at.address == outer.Start().Address)
}

// callsDestructor recognises an inlined variant that is sure to call another of the spots.
func (b *binary) callsDestructor(at spot, spots []spot) bool {
	class, _, ok := symname.Destructor(at.inlined)
	if !ok {
		return false
	}
	var called []uint64
	for _, stretch := range at.scope.Function.Ranges {
		if stretch.Contains(at.address) {
			targets, certain := b.departures(at.address, stretch.End)
			called = targets[:certain]
		}
	}
	return slices.ContainsFunc(spots, func(other spot) bool {
		return other.function != nil && slices.Contains(called, other.address) && isLaterVariant(other.function.name, class, '0')
	})
}

func isLaterVariant(symbol, class string, variant byte) bool {
	otherClass, otherVariant, ok := symname.Destructor(symbol)
	// Debug info has no symbols for what is private to a source file.
	return !symname.IsMangled(symbol) || ok && otherClass == class && otherVariant > variant
}
