package resolve

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"utrace/internal/binary/symname"
	"utrace/internal/dwarf/debuginfo"
	"utrace/internal/resolve/place"
	"utrace/internal/spec"
)

// functionMatches finds every way into the functions that point names: one
// match for a name, and one for each name that a glob fits.
func (b *binary) functionMatches(point spec.Point, withInlined bool) ([]match, error) {
	matcher := symname.NewMatcher(point.Name)
	spots, rank := b.entrySpots(matcher, point.File)
	var aliased map[*function][]spot
	if withInlined {
		spots, rank = mergeInlined(spots, rank, b.inlinedCopies(matcher, point.File), matcher)
		aliased = b.aliasedSpots(spots)
	}
	if len(spots) == 0 {
		return nil, nil
	}
	if rank > symname.ByGlob {
		point.Name = spec.Exactly(point.Name.Text)
		return b.appendCalls(nil, point, withAliased(spots, aliased), withInlined), nil
	}
	byName := map[string][]spot{}
	var names []string
	for _, at := range spots {
		name := b.listedName(at)
		if byName[name] == nil {
			names = append(names, name)
		}
		byName[name] = append(byName[name], at)
	}
	if len(names) > MaxSites {
		return nil, errTooManySites
	}
	slices.Sort(names)
	matches := make([]match, 0, len(names))
	for _, name := range names {
		point.Name = spec.Exactly(name)
		matches = b.appendCalls(matches, point, withAliased(byName[name], aliased), withInlined)
	}
	return matches, nil
}

// FunctionNames returns the names of a target's functions, as a glob lists them.
func FunctionNames(target string, options Options) ([]string, error) {
	b, err := newBuilder(options)
	if err != nil {
		return nil, err
	}
	defer b.close()
	binaries, err := b.open(&spec.Probe{Target: target})
	var names []string
	for _, bin := range binaries {
		spots, _ := bin.entrySpots(symname.NewMatcher(spec.Glob("*")), "")
		for _, at := range spots {
			names = append(names, strings.Clone(spec.QuoteName(bin.listedName(at))))
		}
	}
	slices.Sort(names)
	return slices.Compact(names), err
}

// entrySpots returns the functions that fit best, pieces and wrappers included.
func (b *binary) entrySpots(matcher *symname.Matcher, file string) ([]spot, symname.Rank) {
	var spots []spot
	add := func(f *function, byPiece bool) {
		if file == "" || b.comesFrom(f, file) {
			spots = append(spots, spot{address: f.start, kind: place.Entry, function: f, byPiece: byPiece})
		}
	}
	table, pattern := b.functions(), matcher.Pattern()
	// Signatures and Go's methods hold stars, and are far more often names than globs.
	mayBeName := !pattern.IsGlob() || strings.ContainsAny(pattern.Text, "()[<")
	if mayBeName {
		for _, f := range table.named(pattern.Text) {
			add(f, f.name != pattern.Text)
		}
		if len(spots) > 0 {
			return spots, symname.BySymbol
		}
	}
	best := symname.ByGlob
	consider := func(f *function) {
		rank := matcher.Rank(f.name)
		if rank < best || rank == symname.ByGlob && f.untyped && !b.startsFunction(f) {
			return
		}
		if rank > best {
			best, spots = rank, nil
		}
		add(f, false)
	}
	if mayBeName {
		for _, f := range table.spelt(matcher) {
			consider(f)
		}
	}
	if best == symname.ByGlob {
		spots = nil
		for i := range table.all {
			consider(&table.all[i])
		}
	}
	return spots, best
}

// startsFunction asks the unwind tables, since a probe on data would corrupt it.
func (b *binary) startsFunction(label *function) bool {
	start, _, ok := b.frames().Range(label.start)
	return ok && start == label.start
}

// mergeInlined adds the copies that fit no worse than the functions do. A copy
// never displaces a function that was named, since its own name may be unmangled.
func mergeInlined(spots []spot, rank symname.Rank, copies []spot, matcher *symname.Matcher) ([]spot, symname.Rank) {
	if len(spots) == 0 {
		rank = symname.ByGlob
	}
	for _, at := range copies {
		if rank == symname.ByGlob && matcher.Rank(at.inlined) > rank {
			spots, rank = nil, symname.ByShortName
		}
	}
	for _, at := range copies {
		if matcher.Rank(at.inlined) >= rank {
			spots = append(spots, at)
		}
	}
	return spots, rank
}

// comesFrom reports whether f has that symbol version or source file.
func (b *binary) comesFrom(f *function, file string) bool {
	if f.version == file {
		return true
	}
	if f.isGo {
		return debuginfo.HasSuffix(b.goSource(f), file)
	}
	if declared := b.declaredIn(f.start); declared != "" {
		return debuginfo.HasSuffix(declared, file) || debuginfo.HasSuffix(f.sourceFile, file)
	}
	// The symbol table keeps only the last part of a path.
	return f.sourceFile != "" && path.Base(f.sourceFile) == path.Base(file)
}

// listedName is the name of the event that a glob makes of a function.
func (b *binary) listedName(at spot) string {
	name := at.inlined
	if at.function != nil {
		name = at.function.name
	}
	if symname.IsMangled(name) {
		return b.shown(name)
	}
	return symname.GoPrinted(name)
}

// appendCalls keeps the spots that each call passes exactly one of.
func (b *binary) appendCalls(matches []match, point spec.Point, spots []spot, withInlined bool) []match {
	m := match{point: point, kind: functionKind}
	var tails []spot
	for _, at := range b.withoutWrappers(spots) {
		switch f := at.function; {
		case f == nil:
			m.spots = append(m.spots, at)
		case f.resolver:
			b.addImplementations(&m, f)
		case f.piece < symname.Tail || at.byPiece:
			m.spots = append(m.spots, at)
		case f.piece == symname.Tail:
			tails = append(tails, at)
		}
	}
	thunks, notes := b.copyingThunks(spots)
	m.spots, m.notes = append(m.spots, thunks...), append(m.notes, notes...)
	if len(tails) > 0 {
		_, noDebugInfo := b.finder.Local(b.file)
		tail := b.shown(tails[0].function.symbol)
		switch {
		case len(m.spots) == 0:
			m.spots = tails
			m.notes = append(m.notes, fmt.Sprintf("only calls that reach %s count: the compiler inlined the first part of the function", tail))
		case noDebugInfo != nil || !withInlined:
			m.notes = append(m.notes, fmt.Sprintf("the compiler split off %s; calls where it inlined the first part do not count", tail))
		}
	}
	if len(m.spots) == 0 {
		return matches
	}
	if withInlined {
		m.notes = append(m.notes, b.inliningNotes(m.spots)...)
	}
	m = m.distinct()
	m.notes = append(m.notes, b.forwardingVersions(m.spots)...)
	return append(matches, m)
}

// distinct leaves one spot for all the names of one function, in address order.
func (m match) distinct() match {
	slices.SortStableFunc(m.spots, func(a, b spot) int {
		return cmp.Or(cmp.Compare(a.address, b.address), cmp.Compare(a.inlined, b.inlined))
	})
	m.spots = slices.CompactFunc(m.spots, func(a, b spot) bool {
		return a.address == b.address && a.inlined == "" && b.inlined == ""
	})
	if len(m.spots) > 1 {
		markNamesakes(m.spots)
	}
	return m
}

func markNamesakes(spots []spot) {
	bySymbol := map[string]*function{}
	for _, at := range spots {
		if f := at.function; f != nil {
			if other := bySymbol[f.symbol]; other != nil && other.sourceFile != f.sourceFile {
				f.hasNamesake, other.hasNamesake = true, true
			}
			bySymbol[f.symbol] = f
		}
	}
}

// withoutClones keeps the functions themselves, if there are any.
func withoutClones(spots []spot) []spot {
	isClone := func(at spot) bool { return at.function.piece != symname.Whole }
	if slices.ContainsFunc(spots, func(at spot) bool { return !isClone(at) }) {
		return slices.DeleteFunc(spots, isClone)
	}
	return spots
}
