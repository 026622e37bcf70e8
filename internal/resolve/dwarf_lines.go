package resolve

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"utrace/internal/binary/symname"
	"utrace/internal/dwarf/debuginfo"
	"utrace/internal/dwarf/dwarfdata"
	"utrace/internal/resolve/place"
	"utrace/internal/spec"
	"utrace/internal/spec/suggest"
)

const (
	doubtfulLine  = "the count is approximate: the optimizer may have left no instruction that runs exactly once for each pass over the line"
	optimizedLine = "this counts optimized code: a line fires less often if its loop was vectorized or removed, and more often if an equal line was merged into it"
)

// stretch is the source that a point's name stands for: a function or a whole file.
type stretch struct {
	*debuginfo.Source
	// function is "" for a file.
	function string
	// declared is the line from which the point's line numbers count.
	declared int
}

// stretches resolves the name of a point. It returns none if nothing has that name.
func (b *binary) stretches(point spec.Point) ([]stretch, error) {
	data, err := b.debugInfo(onDisk)
	if err != nil {
		b.fetchSymbols()
		if data, err = b.debugInfo(onNetwork); err != nil {
			return nil, err
		}
	}
	searches := []func(*debuginfo.Data, spec.Point) ([]stretch, error){b.functionStretches, b.fileStretch}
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
		return nil, b.explainNoFile(data, point.Name.Text)
	}
	if spots, _ := b.entrySpots(symname.NewMatcher(point.Name), point.File); len(spots) > 0 {
		return nil, noMatch("the debug info of %s has no lines for %s; compile it with -g", b.file.Path, point.Name.Text)
	}
	return nil, b.explainNoMatch(point)
}

func (b *binary) explainNoFile(data *debuginfo.Data, name string) error {
	missing, base := fmt.Sprintf("%s has no code from a source file %s", b.file.Path, name), path.Base(name)
	var paths []string
	for _, source := range data.Sources(base) {
		if source.HasCode() {
			paths = append(paths, source.Path)
		}
	}
	if len(paths) > 0 {
		const most = 8
		return noMatch("%s%s", missing, didYouMean(paths[:min(most, len(paths))]))
	}
	near := suggest.Near(base, data.FileNames)
	if slices.Contains(near, base) {
		return noMatch("%s: the compiler read it, but left no statement of it", missing)
	}
	return noMatch("%s%s", missing, didYouMean(near))
}

func (b *binary) fileStretch(data *debuginfo.Data, point spec.Point) ([]stretch, error) {
	name := point.Name.Text
	sources := slices.DeleteFunc(data.Sources(name), func(s *debuginfo.Source) bool { return !s.HasCode() })
	var paths []string
	for _, source := range sources {
		if len(sources) == 1 || source.Path == path.Clean(name) && strings.Contains(name, "/") {
			return []stretch{{Source: source}}, nil
		}
		paths = append(paths, source.Path)
	}
	if len(paths) == 0 {
		return nil, nil
	}
	return nil, fmt.Errorf("%s is ambiguous; give more of its path:\n  %s", name, strings.Join(paths, "\n  "))
}

func (b *binary) functionStretches(data *debuginfo.Data, point spec.Point) ([]stretch, error) {
	type declaration struct {
		path string
		line int
	}
	var order []declaration
	groups := map[declaration][]*debuginfo.Scope{}
	for _, scope := range b.copiesOf(data, point) {
		var at declaration
		at.path, at.line = scope.Declared()
		if groups[at] == nil {
			order = append(order, at)
		}
		groups[at] = append(groups[at], scope)
	}
	var found []stretch
	for _, at := range order {
		if source := debuginfo.SourceOf(groups[at]); len(source.Lines()) > 0 {
			name := b.listedName(spot{inlined: groups[at][0].Symbol()})
			found = append(found, stretch{source, name, cmp.Or(at.line, source.Lines()[0])})
		}
	}
	return found, nil
}

// copiesOf returns every copy of the functions that point names.
func (b *binary) copiesOf(data *debuginfo.Data, point spec.Point) []*debuginfo.Scope {
	matcher := symname.NewMatcher(point.Name)
	spots, rank := b.entrySpots(matcher, point.File)
	if len(spots) == 0 {
		rank = symname.ByGlob
	}
	// A symbol may be an alias, of which DWARF knows nothing.
	symbols := map[string]bool{}
	queries := []dwarfdata.Query{queryFor(matcher)}
	for _, at := range spots {
		if scope := data.FunctionAt(at.address); scope != nil && !at.function.resolver && matcher.Rank(scope.Symbol()) < rank {
			symbols[scope.Symbol()] = true
			queries = append(queries, dwarfdata.Query{Word: debuginfo.LastWord(scope.Entry.Name())})
		}
	}
	switch {
	case len(symbols) == 1 && len(queries) == len(spots)+1:
		queries = queries[1:2]
	case len(symbols) > 0:
		queries = []dwarfdata.Query{{}}
	}
	copies := data.Copies(queries[0], func(symbol string) bool { return symbols[symbol] || symbol != "" && matcher.Rank(symbol) >= rank })
	if slices.ContainsFunc(spots, func(at spot) bool { return at.function.version == point.File }) {
		return copies
	}
	return declaredInFile(copies, point.File)
}

// lineMatches resolves a point of kind spec.Line or spec.MatchingLines.
func (b *binary) lineMatches(point spec.Point) ([]match, error) {
	stretches, err := b.stretches(point)
	if err != nil {
		return nil, err
	}
	// A function's name often stands on a line before its first code.
	if point.Kind == spec.Line && point.Line == 0 && stretches[0].function != "" {
		return b.functionMatches(point, !b.options.NoInlines)
	}
	var matches []match
	var failure error
	isGlob := queryFor(symname.NewMatcher(point.Name)).Word == "" && point.Name.IsGlob()
	for _, s := range stretches {
		m := match{point: point, kind: lineKind}
		if m.point.Name = spec.Exactly(point.Name.Text); isGlob && s.function != "" {
			m.point.Name = spec.Exactly(s.function)
		}
		if err := b.addLines(&m, s); err != nil {
			failure = cmp.Or(failure, err)
			continue
		}
		m.notes = appendNew(m.notes, b.inliningNotes(m.spots)...)
		matches = append(matches, m)
	}
	if len(matches) == 0 {
		return nil, errors.Join(b.debug.data.Err(), failure)
	}
	return matches, nil
}

func (b *binary) addLines(m *match, s stretch) error {
	lines := []int{s.declared + m.point.Line}
	if m.point.Kind == spec.MatchingLines {
		text, err := b.readSource(s.Path)
		if err != nil {
			return err
		}
		lines, m.notes = slices.DeleteFunc(s.Lines(), func(line int) bool { return !text.matches(line, m.point.Source) }), text.notes
		if len(lines) == 0 {
			return noMatch("no line with code in %s matches %s", cmp.Or(s.function, s.Path), m.point.Source.Text)
		}
	}
	onlyInlined, entered := false, map[debuginfo.Point]bool{}
	for _, line := range lines {
		passes := s.Passes(line)
		for i, point := range passes.Points {
			if b.options.NoInlines && point.Function != nil && point.Function.IsInlinedCall() {
				onlyInlined = true
				continue
			}
			// A function's name and its brace may be two lines with the same entries.
			if !point.IsEntry || !entered[point] {
				m.spots, entered[point] = append(m.spots, b.lineSpot(&passes.Points[i])), true
			}
		}
		if passes.Doubtful {
			m.notes = appendNew(m.notes, doubtfulLine)
		} else if passes.Optimized {
			m.notes = appendNew(m.notes, optimizedLine)
		}
	}
	switch {
	case len(m.spots) > 0:
		return nil
	case onlyInlined:
		return noMatch("%s exists only in inlined copies, which --no-inlines leaves out", m.point)
	}
	return noMatch("%s has no code (%s:%d)%s", m.point, s.Path, lines[0], s.nearest(m.point, lines[0]))
}

// lineSpot treats a function's opening line as its entry, which Go runs again
// when the stack grows.
func (b *binary) lineSpot(point *debuginfo.Point) spot {
	at := spot{address: point.Address, kind: place.Line, scope: point}
	if point.IsEntry && !point.Function.IsInlined() {
		if f := b.functions().at(point.Address); f != nil && f.start == point.Address {
			at.kind, at.function = place.Entry, f
		}
	}
	return at
}

// nearest names the lines with code on either side of one without.
func (s stretch) nearest(point spec.Point, line int) string {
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
