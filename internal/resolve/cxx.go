package resolve

import (
	"slices"
	"strings"

	"utrace/internal/binary"
	"utrace/internal/binary/symname"
	"utrace/internal/resolve/place"
)

// copyingThunks returns the thunks into which the compiler copied their method's
// body, so that calls through them pass none of the locations.
func (s entrySelector) copyingThunks(locations []location) (copying []location, notes []string) {
	var thunks []*binary.Function
	var ways []uint64
	for _, at := range locations {
		if f := at.function; f != nil && !at.namedPiece && f.Piece < symname.Tail {
			thunks, ways = append(thunks, s.file.Functions().Thunks(f)...), append(ways, f.Start)
		}
	}
	// One thunk may also lead to another.
	for _, thunk := range thunks {
		ways = append(ways, thunk.Start)
	}
	isWay := func(address uint64) bool { return slices.Contains(ways, address) }
	for _, thunk := range thunks {
		isCopied := func(at location) bool { return holdsCopy(thunk, at) }
		targets, certain := s.calls.Departures(thunk.Start, thunk.End)
		switch {
		case slices.ContainsFunc(targets[:certain], isWay), slices.ContainsFunc(locations, isCopied):
		case slices.ContainsFunc(targets, isWay):
			// Either it only leads there, or the copied body calls itself.
			notes = appendNew(notes,
				"calls through the "+s.names.shown(thunk.Symbol)+" count only if they go on to the method")
		default:
			// Its first argument is not the method's.
			clone := *thunk
			clone.Piece = symname.Clone
			copying = append(copying, location{address: thunk.Start, kind: place.Entry, function: &clone})
		}
	}
	return copying, notes
}

func holdsCopy(f *binary.Function, at location) bool {
	return at.inlined != "" && at.address >= f.Start && at.address < f.End
}

// wrapsDestructor recognises a variant of a destructor that calls another of the
// locations, or holds an inlined copy of one, before it frees the object or destroys
// its virtual bases. With -Os, gcc makes every variant such a wrapper.
func (s entrySelector) wrapsDestructor(f *binary.Function, locations []location) bool {
	class, variant, ok := symname.Destructor(f.Name)
	if !ok || variant > '2' {
		return false
	}
	targets := s.calls.Callees(f.Start)
	return slices.ContainsFunc(locations, func(other location) bool {
		if other.function == nil {
			// What the base variant holds inline is the destruction of another object.
			return variant < '2' && holdsCopy(f, other) && isLaterVariant(other.inlined, class, variant)
		}
		return slices.Contains(targets, other.address) && isLaterVariant(other.function.Name, class, variant)
	})
}

// wrapsConstructor recognises a variant of a constructor that leaves the body to
// another of the locations, or holds an inlined copy of one.
func (s entrySelector) wrapsConstructor(f *binary.Function, locations []location) bool {
	if !strings.Contains(f.Name, "C1") && !strings.Contains(f.Name, "C2") {
		return false
	}
	return slices.ContainsFunc(locations, func(other location) bool {
		if name := other.name(); name <= f.Name || !symname.AreVariants(name, f.Name) || !symname.IsConstructor(name) {
			return false
		}
		return holdsCopy(f, other) || other.function != nil && slices.Contains(s.calls.Callees(f.Start), other.address)
	})
}

// isInnerDestructor recognises an inlined variant that an inlined earlier one wraps.
func isInnerDestructor(at location) bool {
	if at.source.Function.Parent == nil {
		return false
	}
	outer := at.source.Function.Parent.Function()
	class, variant, ok := symname.Destructor(outer.Symbol())
	// gcc gives all inlined variants one name.
	return ok && outer.IsInlined() &&
		(isLaterVariant(at.inlined, class, variant) ||
			at.inlined == outer.Symbol() && at.address == outer.Start().Address)
}

// callsDestructor recognises an inlined variant that is sure to call another of the locations.
func (s entrySelector) callsDestructor(at location, locations []location) bool {
	class, _, ok := symname.Destructor(at.inlined)
	if !ok {
		return false
	}
	var called []uint64
	for _, part := range at.source.Function.Ranges {
		if part.Contains(at.address) {
			targets, certain := s.calls.Departures(at.address, part.End)
			called = targets[:certain]
		}
	}
	return slices.ContainsFunc(locations, func(other location) bool {
		return other.function != nil && slices.Contains(called, other.address) &&
			isLaterVariant(other.function.Name, class, '0')
	})
}

func isLaterVariant(symbol, class string, variant byte) bool {
	otherClass, otherVariant, ok := symname.Destructor(symbol)
	// Debug info has no symbols for what is private to a source file.
	return !symname.IsMangled(symbol) || ok && otherClass == class && otherVariant > variant
}
