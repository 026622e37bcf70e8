package resolve

import (
	"fmt"
	"slices"
	"strings"

	"utrace/internal/binary"
	"utrace/internal/binary/symname"
	"utrace/internal/reason"
	"utrace/internal/resolve/place"
)

// accountForOffshoots deals with the functions that the compiler made from those
// at the locations. Most take none of their calls; any that may is probed or reported.
func (s entrySelector) accountForOffshoots(m *match, locations []location) {
	var unsure []*binary.Function
	for _, offshoot := range s.offshootsOf(locations) {
		switch _, how := symname.Origin(offshoot.Name); how {
		case symname.Resolver:
			// C++ gives the IFUNC another name than the function, and only the resolver's
			// own name leads to its cold parts.
			isKnown := slices.ContainsFunc(locations, func(at location) bool { return at.address == offshoot.Start })
			if !isKnown || len(s.file.Functions().ColdParts(offshoot)) > 0 {
				s.ifuncs.addImplementations(m, offshoot)
			}
		case symname.Vectorized, symname.Unknown:
			unsure = append(unsure, offshoot)
		default:
		}
	}
	for _, offshoot := range unsure {
		// A version for some processor is known by the resolver that chooses it.
		if slices.ContainsFunc(m.locations, func(at location) bool { return at.address == offshoot.Start }) {
			continue
		}
		why := reason.UnknownPiece.Because(
			"has an unknown suffix, so it may take calls, which do not count; probe it by its own name")
		if _, how := symname.Origin(offshoot.Name); how == symname.Vectorized {
			why = reason.Vectorized.Because("does the work of several calls at once, which do not count")
		}
		m.locations = append(m.locations,
			location{address: offshoot.Start, kind: place.Entry, function: offshoot, skip: why})
	}
}

func (s entrySelector) offshootsOf(locations []location) []*binary.Function {
	var offshoots []*binary.Function
	seen := map[string]bool{}
	for _, at := range locations {
		if name := at.name(); !at.namedPiece && !seen[name] {
			offshoots, seen[name] = append(offshoots, s.file.Functions().Offshoots(name)...), true
		}
	}
	return offshoots
}

// withoutJumpTableEntries drops what clang's control-flow integrity leaves under a
// function's name: a jump to NAME.cfi, which direct calls bypass.
func withoutJumpTableEntries(locations []location) []location {
	for _, body := range slices.Clone(locations) {
		if body.function == nil || !strings.HasSuffix(body.function.Symbol, ".cfi") {
			continue
		}
		entry := strings.TrimSuffix(body.function.Symbol, ".cfi")
		locations = slices.DeleteFunc(locations, func(at location) bool {
			return at.function != nil && at.function.Symbol == entry
		})
	}
	return locations
}

// suspensionNote says, of a function whose work goes on after it has returned, that
// the time to its return is not what the user may take it for. It is "" for others.
func (t *target) suspensionNote(f *binary.Function) string {
	name := t.names.shown(f.Name)
	for _, offshoot := range t.file.Functions().Offshoots(f.Name) {
		_, how := symname.Origin(offshoot.Name)
		resumes := strings.HasSuffix(offshoot.Name, ".actor") || strings.HasSuffix(offshoot.Name, ".resume")
		if how == symname.Resumption && resumes {
			return fmt.Sprintf("%s is a coroutine, and returns when it first suspends; %s does the rest, in steps",
				name, t.names.shown(offshoot.Name))
		}
	}
	if symname.IsRust(f.Name) && t.buildsFuture(f) {
		return fmt.Sprintf("%s only builds a future or a closure, and returns at once; "+
			"an async function's work is done in steps, by its closure or where that is inlined", name)
	}
	return ""
}

// buildsFuture recognises a Rust async function: by its result type, and without debug
// info by having a closure, and no code but for stores.
func (t *target) buildsFuture(f *binary.Function) bool {
	if data, err := t.file.DebugInfo(binary.OnDisk); err == nil {
		if entry := t.file.EntryOf(data, f); entry.IsEntry && entry.Function.Entry.Type().Exists() {
			result := entry.Function.Entry.Type().Name()
			return strings.Contains(result, "{async_") || strings.Contains(result, "dyn core::future::future::Future")
		}
	}
	// Old releases of rustc pass the closure to this function.
	if slices.ContainsFunc(t.calls.Callees(f.Start), func(callee uint64) bool {
		other := t.file.Functions().At(callee)
		return other != nil && symname.Short(other.Name) == "core::future::from_generator"
	}) {
		return true
	}
	return t.code.OnlyMovesData(t.extent(f)) && t.file.Functions().HasClosure(f)
}
