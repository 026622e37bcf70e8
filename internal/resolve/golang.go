package resolve

import (
	"fmt"
	"slices"
	"strings"

	"utrace/internal/binary"
	"utrace/internal/binary/gotable"
	"utrace/internal/binary/isa"
	"utrace/internal/binary/symname"
	"utrace/internal/dwarf/debuginfo"
	"utrace/internal/dwarf/dwarfdata"
	"utrace/internal/plan"
	"utrace/internal/reason"
	"utrace/internal/resolve/place"
	"utrace/internal/spec"
)

// goInlinedCopies is inlinedCopies for a Go program without debug info.
func (t *target) goInlinedCopies(matcher *symname.Matcher, file string) []location {
	table := t.file.GoTable()
	if table == nil {
		return nil
	}
	var locations []location
	for _, found := range table.Copies(func(name string) bool { return matcher.Rank(name) != symname.NoMatch }) {
		if file != "" && !debuginfo.HasSuffix(found.File, file) {
			continue
		}
		named := &plan.NamedPlace{
			Depth: 1 + found.Depth, Function: symname.GoPrinted(found.Name), File: found.File, Line: found.Line,
		}
		for _, address := range t.goCopyEntries(found) {
			locations = append(locations,
				location{address: address, kind: place.Line, inlined: found.Name, inGoTable: named})
		}
	}
	return locations
}

// goCopyEntries prefers the no-op with which the compiler marks an inlined call:
// unlike the callee's code, that stays where the call was.
func (t *target) goCopyEntries(found gotable.Copy) []uint64 {
	var mark isa.Inst
	if mark.Decode(t.file.ELF.Machine, t.file.BytesAt(found.Mark), found.Mark) && mark.Is(isa.Nop) {
		return []uint64{found.Mark}
	}
	code := make([]dwarfdata.Range, len(found.Code))
	for i, r := range found.Code {
		code[i] = dwarfdata.Range(r)
	}
	return debuginfo.GoEntries(t.file.File, dwarfdata.Range(found.Within), code)
}

// goRefiner finishes the matches of a Go program's functions.
type goRefiner struct {
	functionFinder
	// closures is nil until a closure is asked for.
	closures *gotable.Closures
}

// refine takes the matches of point, and returns those that are events.
func (g *goRefiner) refine(point spec.Point, matches []match) ([]match, error) {
	table := g.file.GoTable()
	if table == nil {
		return matches, nil
	}
	matches, err := g.joinClosures(matches)
	for i := range matches {
		m := &matches[i]
		first := m.locations[0]
		if first.function != nil && len(matches) == 1 && g.file.IsGoWrapper(first.function) {
			m.notes = append(m.notes,
				"Go generated this wrapper, and only some calls pass it on their way to the real function")
		}
		if len(m.notes) == 0 && !g.options.NoInlines && !point.Return && g.mayVanish(first.function) {
			m.notes = append(m.notes, vanishingInlines)
		}
		if release := table.UntestedRelease(); release != "" {
			m.notes = append(m.notes, fmt.Sprintf("built with %s, and utrace is tested up to %s: "+
				"the runtime's tables were checked, but its calling convention is assumed", release, gotable.NewestRelease))
		}
		if err := table.CheckInlining(); err != nil && !g.options.NoInlines && !point.Return && !g.file.HasDebugFile() {
			first.skip = reason.UnknownGoLayout.Becausef("inlined copies are not counted: %v", err)
			m.locations = append(m.locations, first)
		}
	}
	return matches, err
}

const vanishingInlines = "the count is approximate: " +
	"unless the function is marked go:noinline, Go may have inlined some calls and left no code for them"

// mayVanish recognises a short Go function that only computes, such as a getter.
// Its code may merge with the caller's, and then no table mentions the call.
func (t *target) mayVanish(f *binary.Function) bool {
	const longest = 64
	if f == nil || !f.Go || f.GoAssembly || f.End-f.Start > longest {
		return false
	}
	var inst isa.Inst
	for at := f.Start; at < f.End && inst.Decode(t.file.ELF.Machine, t.file.BytesAt(at), at); at += uint64(inst.Length) {
		// Even a getter spills some arguments to the stack.
		if inst.Flow == isa.Call || inst.Is(isa.Stores) && int(inst.Base) != t.file.ABI.StackPointer {
			return false
		}
	}
	return true
}

// joinClosures makes one event of a closure and the copies that inlining made of it.
func (g *goRefiner) joinClosures(matches []match) ([]match, error) {
	nameOf := func(m match) string { return g.names.listedName(m.locations[0]) }
	if !slices.ContainsFunc(matches, func(m match) bool { return gotable.IsClosure(nameOf(m)) }) {
		return matches, nil
	}
	if g.closures == nil {
		g.closures = new(g.file.GoTable().Closures())
	}
	byName, joined := map[string]match{}, map[string]bool{}
	for _, m := range matches {
		byName[nameOf(m)] = m
	}
	for i := range matches {
		m, name := &matches[i], nameOf(matches[i])
		if g.closures.Doubtful[name] {
			doubt := m.locations[0]
			doubt.skip = reason.UnknownPiece.Because(
				"Go copied one of the closures on this line under another name, and the copy is not counted")
			m.locations = append(m.locations, doubt)
		}
		for _, other := range g.closures.Copies[name] {
			found, listed := byName[other]
			if !listed {
				more, err := g.functionMatches(spec.Point{Kind: m.point.Kind, Name: spec.Exactly(other)}, !g.options.NoInlines)
				if err != nil {
					return nil, err
				}
				if len(more) == 0 {
					continue
				}
				found = more[0]
			}
			m.locations, m.notes = slices.Concat(m.locations, found.locations), appendNew(m.notes, found.notes...)
			joined[other] = true
		}
	}
	return slices.DeleteFunc(matches, func(m match) bool { return joined[nameOf(m)] }), nil
}

// passesGoDictionary recognises F[int], which most calls bypass on their way to F[go.shape.int].
func (t *target) passesGoDictionary(at location) bool {
	name := at.inlined
	if at.function != nil {
		name = at.function.Name
	}
	return t.file.GoTable() != nil && symname.GoPrinted(name) != name && !strings.Contains(name, "go.shape.")
}

// refusal is the error for a program whose Go code cannot be read. Unless it has
// the point, it does not stand in the way of the target's other files.
func (g *goRefiner) refusal(hasPoint bool) error {
	if hasPoint {
		return fmt.Errorf("%s cannot be probed: %w", g.file.Path, g.file.GoRefusal())
	}
	return noMatch("%s cannot be probed: %v", g.file.Path, g.file.GoRefusal())
}

// whyNoGoroutine says why calls and spans at a location cannot be paired by goroutine.
func (t *target) whyNoGoroutine(at location) reason.Reason {
	if !t.runsOnGoroutine(at) {
		return reason.Reason{}
	}
	types, err := t.file.GoTypes()
	if err == nil {
		err = types.CheckGoroutine()
	}
	if err != nil {
		return reason.UnknownGoLayout.Becausef("cannot be timed: %v", err)
	}
	return reason.Reason{}
}
