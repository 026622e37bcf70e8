package resolve

import (
	"path"
	"slices"
	"strings"

	"utrace/internal/binary"
	"utrace/internal/binary/symname"
	"utrace/internal/dwarf/debuginfo"
	"utrace/internal/resolve/place"
	"utrace/internal/spec"
)

// functionFinder finds the code that carries a name: functions, their pieces and
// their inlined copies.
type functionFinder struct {
	*target
	selector entrySelector
}

// functionMatches finds every way into the functions that point names: one
// match for a name, and one for each name that a glob fits.
func (ff functionFinder) functionMatches(point spec.Point, withInlined bool) ([]match, error) {
	matcher := symname.NewMatcher(point.Name)
	locations, rank := ff.entryLocations(matcher, point.File)
	var aliased map[*binary.Function][]location
	if withInlined {
		copies := ff.withUnmangledCopies(ff.inlinedCopies(matcher, point.File), locations, matcher)
		locations, rank = mergeInlined(locations, rank, copies, matcher)
		aliased = ff.aliasedLocations(locations)
	}
	if len(locations) == 0 {
		return nil, nil
	}
	if rank > symname.ByGlob {
		point.Name = spec.Exactly(point.Name.Text)
		return ff.selector.appendCalls(nil, point, withAliased(locations, aliased), withInlined), nil
	}
	byName := map[string][]location{}
	var names []string
	for _, at := range locations {
		name := ff.names.listedName(at)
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
		matches = ff.selector.appendCalls(matches, point, withAliased(byName[name], aliased), withInlined)
	}
	return matches, nil
}

// entryLocations returns the functions that fit best, pieces and wrappers included.
func (ff functionFinder) entryLocations(matcher *symname.Matcher, file string) ([]location, symname.Rank) {
	var locations []location
	add := func(f *binary.Function, namedPiece bool) {
		if file == "" || ff.comesFrom(f, file) {
			locations = append(locations,
				location{address: f.Start, kind: place.Entry, function: f, namedPiece: namedPiece})
		}
	}
	table, pattern := ff.file.Functions(), matcher.Pattern()
	// Signatures and Go's methods hold stars, and are far more often names than globs.
	mayBeName := !pattern.IsGlob() || strings.ContainsAny(pattern.Text, "()[<")
	if mayBeName {
		for _, f := range table.Named(pattern.Text) {
			add(f, f.Name != pattern.Text)
		}
		if len(locations) > 0 {
			return locations, symname.BySymbol
		}
	}
	best := symname.ByGlob
	consider := func(f *binary.Function) {
		rank := matcher.Rank(f.Name)
		if rank < best || rank == symname.ByGlob && f.Untyped && !ff.startsFunction(f) {
			return
		}
		if rank > best {
			best, locations = rank, nil
		}
		add(f, false)
	}
	if mayBeName {
		for _, f := range table.Spelled(matcher) {
			consider(f)
		}
	}
	if best == symname.ByGlob {
		locations = nil
		for i := range table.All() {
			consider(&table.All()[i])
		}
	}
	return locations, best
}

// startsFunction asks the unwind tables, since a probe on data would corrupt it.
func (ff functionFinder) startsFunction(label *binary.Function) bool {
	start, _, ok := ff.file.Frames().Range(label.Start)
	return ok && start == label.Start
}

// mergeInlined adds the copies that fit no worse than the functions do. A copy
// never displaces a function that was named, since its own name may be unmangled.
func mergeInlined(
	locations []location, rank symname.Rank, copies []location, matcher *symname.Matcher,
) ([]location, symname.Rank) {
	if len(locations) == 0 {
		rank = symname.ByGlob
	}
	for _, at := range copies {
		if rank == symname.ByGlob && matcher.Rank(at.inlined) > rank {
			locations, rank = nil, symname.ByShortName
		}
	}
	for _, at := range copies {
		if matcher.Rank(at.inlined) >= rank {
			locations = append(locations, at)
		}
	}
	return locations, rank
}

// comesFrom reports whether f has that symbol version or source file.
func (ff functionFinder) comesFrom(f *binary.Function, file string) bool {
	if f.Version == file {
		return true
	}
	if f.Go {
		return debuginfo.HasSuffix(ff.file.GoSource(f), file)
	}
	if declared := ff.declaredIn(f.Start); declared != "" {
		return debuginfo.HasSuffix(declared, file) || debuginfo.HasSuffix(f.SourceFile, file)
	}
	// The symbol table keeps only the last part of a path.
	return f.SourceFile != "" && path.Base(f.SourceFile) == path.Base(file)
}
