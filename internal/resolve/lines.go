package resolve

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"utrace/internal/binary"
	"utrace/internal/binary/symname"
	"utrace/internal/dwarf/debuginfo"
	"utrace/internal/dwarf/dwarfdata"
	"utrace/internal/resolve/place"
	"utrace/internal/spec"
)

const (
	doubtfulLine = "the count is approximate: " +
		"the optimizer may have left no instruction that runs exactly once for each pass over the line"
	optimizedLine = "this counts optimized code: a line fires less often if its loop was vectorized or removed, " +
		"and more often if an equal line was merged into it"
)

// lineFinder finds the locations of source lines.
type lineFinder struct {
	*target
	functions functionFinder
	explainer explainer
	sources   sourceFiles
}

// sourceRange is the source that a point's name stands for: a function or a whole file.
type sourceRange struct {
	*debuginfo.Source
	// function is "" for a file.
	function string
	// declared is the line from which the point's line numbers count.
	declared int
}

// sourceRanges resolves the name of a point. It returns none if nothing has that name.
func (l lineFinder) sourceRanges(point spec.Point) ([]sourceRange, error) {
	data, err := l.file.DebugInfo(binary.OnDisk)
	if err != nil {
		l.file.FetchDebugFile()
		if data, err = l.file.DebugInfo(binary.OnNetwork); err != nil {
			return nil, err
		}
	}
	searches := []func(*debuginfo.Data, spec.Point) ([]sourceRange, error){l.functionRanges, l.fileRange}
	if point.NamesFile() {
		slices.Reverse(searches)
	}
	for _, search := range searches {
		if found, err := search(data, point); len(found) > 0 || err != nil {
			return found, err
		}
	}
	if data.Err() != nil {
		return nil, data.Err()
	}
	if point.NamesFile() {
		return nil, l.explainer.explainNoFile(data, point.Name.Text)
	}
	if locations, _ := l.functions.entryLocations(symname.NewMatcher(point.Name), point.File); len(locations) > 0 {
		return nil, noMatch("the debug info of %s has no lines for %s; compile it with -g",
			l.file.Path, point.Name.Text)
	}
	return nil, l.explainer.explainNoMatch(point)
}

func (l lineFinder) fileRange(data *debuginfo.Data, point spec.Point) ([]sourceRange, error) {
	name := point.Name.Text
	sources := slices.DeleteFunc(data.Sources(name), func(s *debuginfo.Source) bool { return !s.HasCode() })
	var paths []string
	for _, source := range sources {
		if len(sources) == 1 || source.Path == path.Clean(name) && strings.Contains(name, "/") {
			return []sourceRange{{Source: source}}, nil
		}
		paths = append(paths, source.Path)
	}
	if len(paths) == 0 {
		return nil, nil
	}
	return nil, fmt.Errorf("%s is ambiguous; give more of its path:\n  %s", name, strings.Join(paths, "\n  "))
}

func (l lineFinder) functionRanges(data *debuginfo.Data, point spec.Point) ([]sourceRange, error) {
	type declaration struct {
		path string
		line int
	}
	var order []declaration
	groups := map[declaration][]*debuginfo.Scope{}
	for _, scope := range l.copiesOf(data, point) {
		var at declaration
		at.path, at.line = scope.Declared()
		if groups[at] == nil {
			order = append(order, at)
		}
		groups[at] = append(groups[at], scope)
	}
	var found []sourceRange
	for _, at := range order {
		if source := debuginfo.SourceOf(groups[at]); len(source.Lines()) > 0 {
			name := l.names.listedName(location{inlined: groups[at][0].Symbol()})
			found = append(found, sourceRange{source, name, cmp.Or(at.line, source.Lines()[0])})
		}
	}
	return found, nil
}

// copiesOf returns every copy of the functions that point names.
func (l lineFinder) copiesOf(data *debuginfo.Data, point spec.Point) []*debuginfo.Scope {
	matcher := symname.NewMatcher(point.Name)
	locations, rank := l.functions.entryLocations(matcher, point.File)
	if len(locations) == 0 {
		rank = symname.ByGlob
	}
	// A symbol may be an alias, of which DWARF knows nothing.
	symbols := map[string]bool{}
	queries := []dwarfdata.Query{queryFor(matcher)}
	for _, at := range locations {
		scope := data.FunctionAt(at.address)
		if scope != nil && !at.function.IFunc && matcher.Rank(scope.Symbol()) < rank {
			symbols[scope.Symbol()] = true
			queries = append(queries, dwarfdata.Query{Word: debuginfo.LastWord(scope.Entry.Name())})
		}
	}
	switch {
	case len(symbols) == 1 && len(queries) == len(locations)+1:
		queries = queries[1:2]
	case len(symbols) > 0:
		queries = []dwarfdata.Query{{}}
	}
	copies := data.Copies(queries[0], func(symbol string) bool {
		return symbols[symbol] || symbol != "" && matcher.Rank(symbol) >= rank
	})
	if slices.ContainsFunc(locations, func(at location) bool { return at.function.Version == point.File }) {
		return copies
	}
	return declaredInFile(copies, point.File)
}

// lineMatches resolves a point of kind spec.Line or spec.MatchingLines.
func (l lineFinder) lineMatches(point spec.Point) ([]match, error) {
	ranges, err := l.sourceRanges(point)
	if err != nil {
		return nil, err
	}
	// A function's name often stands on a line before its first code.
	if point.Kind == spec.Line && point.Line == 0 && ranges[0].function != "" {
		return l.functions.functionMatches(point, !l.options.NoInlines)
	}
	var matches []match
	var failure error
	isGlob := queryFor(symname.NewMatcher(point.Name)).Word == "" && point.Name.IsGlob()
	for _, s := range ranges {
		m := match{point: point, kind: lineKind}
		m.point.Name = spec.Exactly(point.Name.Text)
		if isGlob && s.function != "" {
			m.point.Name = spec.Exactly(s.function)
		}
		if err := l.addLines(&m, s); err != nil {
			failure = cmp.Or(failure, err)
			continue
		}
		m.notes = appendNew(m.notes, l.inliningNotes(m.locations)...)
		matches = append(matches, m)
	}
	if len(matches) == 0 {
		data, _ := l.file.DebugInfo(binary.OnDisk) // the ranges came from it
		return nil, errors.Join(data.Err(), failure)
	}
	return matches, nil
}

func (l lineFinder) addLines(m *match, s sourceRange) error {
	lines := []int{s.declared + m.point.Line}
	if m.point.Kind == spec.MatchingLines {
		text, err := l.sources.read(s.Path)
		if err != nil {
			return err
		}
		m.notes = text.notes
		lines = slices.DeleteFunc(s.Lines(), func(line int) bool { return !text.matches(line, m.point.Source) })
		if len(lines) == 0 {
			return noMatch("no line with code in %s matches %s", cmp.Or(s.function, s.Path), m.point.Source.Text)
		}
	}
	onlyInlined, entered := false, map[debuginfo.Point]bool{}
	for _, line := range lines {
		passes := s.Passes(line)
		for i, point := range passes.Points {
			if l.options.NoInlines && point.Function != nil && point.Function.IsInlinedCall() {
				onlyInlined = true
				continue
			}
			// A function's name and its brace may be two lines with the same entries.
			if !point.IsEntry || !entered[point] {
				m.locations, entered[point] = append(m.locations, l.lineLocation(&passes.Points[i])), true
			}
		}
		if passes.Doubtful {
			m.notes = appendNew(m.notes, doubtfulLine)
		} else if passes.Optimized {
			m.notes = appendNew(m.notes, optimizedLine)
		}
	}
	switch {
	case len(m.locations) > 0:
		return nil
	case onlyInlined:
		return noMatch("%s exists only in inlined copies, which --no-inlines leaves out", m.point)
	}
	return noMatch("%s has no code (%s:%d)%s", m.point, s.Path, lines[0], s.nearest(m.point, lines[0]))
}

// lineLocation treats a function's opening line as its entry, which Go runs again
// when the stack grows.
func (l lineFinder) lineLocation(point *debuginfo.Point) location {
	at := location{address: point.Address, kind: place.Line, source: point}
	if point.IsEntry && !point.Function.IsInlined() {
		if f := l.file.Functions().At(point.Address); f != nil && f.Start == point.Address {
			at.kind, at.function = place.Entry, f
		}
	}
	return at
}

// nearest names the lines with code on either side of one without.
func (s sourceRange) nearest(point spec.Point, line int) string {
	lines := slices.DeleteFunc(s.Lines(), func(other int) bool { return other == line })
	after, _ := slices.BinarySearch(lines, line)
	var names []string
	for _, other := range lines[max(0, after-1):min(len(lines), after+1)] {
		point.Kind, point.Line = spec.Line, other-s.declared
		name := point.String()
		if s.function != "" {
			name += " (line " + strconv.Itoa(other) + ")"
		}
		names = append(names, name)
	}
	if len(names) == 0 {
		return ""
	}
	return "; the nearest with code: " + strings.Join(names, " and ")
}

func (l lineFinder) listing(s sourceRange, point spec.Point, last int) (Listing, error) {
	text, err := l.sources.read(s.Path)
	listing := Listing{Function: s.function, File: s.Path, Declared: s.declared, Notes: text.notes}
	if err != nil {
		if point.Kind == spec.MatchingLines {
			return listing, err
		}
		listing.Notes = []string{err.Error()}
	}
	withCode := s.Lines()
	from, to := max(1, s.declared+point.Line), max(len(text.lines), withCode[len(withCode)-1])
	if s.function != "" {
		to = text.closingLine(s.declared, withCode[len(withCode)-1])
	}
	if last >= 0 {
		to = min(to, s.declared+last)
	}
	numbers := append([]int{s.declared}, withCode...)
	for number := range text.lines {
		numbers = append(numbers, number+1)
	}
	slices.Sort(numbers)
	for _, number := range slices.Compact(numbers) {
		if number >= from && number <= to && (point.Kind != spec.MatchingLines || text.matches(number, point.Source)) {
			_, probeable := slices.BinarySearch(withCode, number)
			listing.Lines = append(listing.Lines,
				SourceLine{number, text.line(number), probeable || number == s.declared})
		}
	}
	if len(listing.Lines) == 0 {
		return listing, noMatch("%s has no such lines%s", cmp.Or(s.function, s.Path), s.nearest(point, from))
	}
	return listing, nil
}
