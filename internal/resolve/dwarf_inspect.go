package resolve

import (
	"cmp"
	"errors"
	"slices"

	"utrace/internal/fetch"
	"utrace/internal/spec"
)

// Inspector answers questions about one point's source and variables. The
// strings in its answers are valid until Close.
type Inspector struct {
	builder  *builder
	binaries []*binary
	point    spec.Point
}

// Inspect opens the files of target.
func Inspect(target string, point spec.Point, options Options) (*Inspector, error) {
	b, err := newBuilder(options)
	if err != nil {
		return nil, err
	}
	binaries, err := b.open(&spec.Probe{Target: target, Point: point})
	if err != nil {
		b.close()
		return nil, err
	}
	return &Inspector{b, binaries, point}, nil
}

// Close closes the files.
func (in *Inspector) Close() { in.builder.close() }

// inEach joins the answers of the target's files. It fails only if none has any.
func inEach[Answer any](in *Inspector, ask func(*binary) ([]Answer, error)) ([]Answer, error) {
	var all []Answer
	var failure error
	for _, b := range in.binaries {
		answers, err := ask(b)
		all, failure = append(all, answers...), cmp.Or(failure, err)
	}
	if len(all) == 0 {
		return nil, failure
	}
	return all, nil
}

// Listing is some lines of one function or file.
type Listing struct {
	// Function is "" for a file.
	Function, File string
	// Declared is the line from which FUNC:N counts, or 0.
	Declared int
	Lines    []SourceLine
	Notes    []string
}

// SourceLine is a line of a Listing. Its Text is "" if the source is missing.
type SourceLine struct {
	Number    int
	Text      string
	Probeable bool
}

// Lines lists the point's function or file from its line, if it has one, up to
// last, which counts as the point's line does; -1 means to the end.
func (in *Inspector) Lines(last int) ([]Listing, error) {
	if kind := in.point.Kind; kind != spec.Function && kind != spec.Line && kind != spec.MatchingLines || in.point.Return {
		return nil, errors.New("lines takes FUNC, FUNC@FILE or FILE, each with an optional :FROM-TO or ;PATTERN")
	}
	return inEach(in, func(b *binary) ([]Listing, error) {
		stretches, err := b.stretches(in.point)
		var listings []Listing
		for _, s := range stretches {
			listing, failure := b.listing(s, in.point, last)
			if err = cmp.Or(err, failure); failure == nil {
				listings = append(listings, listing)
			}
		}
		return listings, err
	})
}

func (b *binary) listing(s stretch, point spec.Point, last int) (Listing, error) {
	text, err := b.readSource(s.Path)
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
			listing.Lines = append(listing.Lines, SourceLine{number, text.line(number), probeable || number == s.declared})
		}
	}
	if len(listing.Lines) == 0 {
		return listing, noMatch("%s has no such lines%s", cmp.Or(s.function, s.Path), s.nearest(point, from))
	}
	return listing, nil
}

// Scope is the variables at one copy of a point.
type Scope struct {
	// Site is the point's label, as in "get+4".
	Site string
	// Inlined is the function whose inlined copy holds the point, or "".
	Inlined, File string
	Line          int
	Address       uint64
	Variables     []fetch.Value
}

// Variables returns what $vars reads at each site, and with externs the globals.
func (in *Inspector) Variables(externs bool) ([]Scope, error) {
	all := spec.Value{Root: spec.Variables}
	return inEach(in, func(b *binary) ([]Scope, error) {
		if err := b.prepareVariables(in.point); err != nil {
			return nil, err
		}
		matches, err := b.resolve(in.point)
		var scopes []Scope
		for _, m := range matches {
			for _, at := range m.spots {
				scope, failure := b.scopeAt((&reader{questions: []question{{value: all}}}).wherePossible(at), externs)
				if err = cmp.Or(err, failure); failure == nil {
					scopes = append(scopes, scope)
				}
			}
		}
		return scopes, err
	})
}

func (b *binary) scopeAt(at spot, externs bool) (Scope, error) {
	values, err := b.variableValues(at, spec.Value{Root: spec.Variables})
	if err != nil {
		return Scope{}, err
	}
	point := b.sourcePoint(b.debug.data, at)
	scope := Scope{File: point.File, Line: point.Line, Address: at.address, Variables: values}
	scope.Site, _ = b.label(at.address, at.function)
	if point.Function.IsInlined() {
		scope.Inlined = b.listedName(spot{inlined: point.Function.Symbol()})
	}
	if externs {
		frame := b.debug.variables.At(point)
		for _, v := range frame.Globals() {
			if !slices.ContainsFunc(values, func(local fetch.Value) bool { return local.Name == v.Name }) {
				scope.Variables = append(scope.Variables, frame.Read(v, 1))
			}
		}
	}
	return scope, nil
}
