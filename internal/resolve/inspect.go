package resolve

import (
	"cmp"
	"errors"
	"slices"

	"utrace/internal/binary"
	"utrace/internal/binary/symname"
	"utrace/internal/fetch"
	"utrace/internal/resolve/values"
	"utrace/internal/spec"
)

// Inspector answers questions about one point's source and variables.
type Inspector struct {
	files     *fileSet
	resolvers []*pointResolver
	point     spec.Point
}

// Inspect opens the files of target.
func Inspect(target string, point spec.Point, options Options) (*Inspector, error) {
	files, err := newFileSet(&options)
	if err != nil {
		return nil, err
	}
	resolvers, err := files.open(&spec.Probe{Target: target, Point: point})
	if err != nil {
		files.close()
		return nil, err
	}
	return &Inspector{files, resolvers, point}, nil
}

// Close closes the files.
func (in *Inspector) Close() { in.files.close() }

// inEach joins the answers of the target's files. It fails only if none has any.
func inEach[Answer any](in *Inspector, ask func(*pointResolver) ([]Answer, error)) ([]Answer, error) {
	var all []Answer
	var failure error
	for _, r := range in.resolvers {
		answers, err := ask(r)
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
	kind := in.point.Kind
	if kind != spec.Function && kind != spec.Line && kind != spec.MatchingLines || in.point.Return {
		return nil, errors.New("lines takes FUNC, FUNC@FILE or FILE, each with an optional :FROM-TO or ;PATTERN")
	}
	return inEach(in, func(r *pointResolver) ([]Listing, error) {
		ranges, err := r.lines.sourceRanges(in.point)
		var listings []Listing
		for _, s := range ranges {
			listing, failure := r.lines.listing(s, in.point, last)
			err = cmp.Or(err, failure)
			if failure == nil {
				listings = append(listings, listing)
			}
		}
		return listings, err
	})
}

// SiteVariables is the variables at one copy of a point.
type SiteVariables struct {
	// Site is the point's label, as in "get+4".
	Site string
	// Inlined is the function whose inlined copy holds the point, or "".
	Inlined, File string
	Line          int
	Address       uint64
	Variables     []fetch.Value
}

// Variables returns what $vars reads at each site, and with externs the globals.
func (in *Inspector) Variables(externs bool) ([]SiteVariables, error) {
	all, err := values.NewReader(&spec.Probe{Values: []spec.Value{{Root: spec.Variables}}}, false)
	if err != nil {
		return nil, err
	}
	return inEach(in, func(r *pointResolver) ([]SiteVariables, error) {
		if err := r.values.PrepareVariables(in.point); err != nil {
			return nil, err
		}
		matches, err := r.resolve(in.point)
		var scopes []SiteVariables
		for _, m := range matches {
			for _, at := range m.locations {
				scope, failure := variablesAt(at.wherePossible(all), externs)
				err = cmp.Or(err, failure)
				if failure == nil {
					scopes = append(scopes, scope)
				}
			}
		}
		return scopes, err
	})
}

// FunctionNames returns the names of a target's functions, as a glob lists them.
func FunctionNames(target string, options Options) ([]string, error) {
	files, err := newFileSet(&options)
	if err != nil {
		return nil, err
	}
	defer files.close()
	resolvers, err := files.open(&spec.Probe{Target: target})
	var names []string
	for _, r := range resolvers {
		locations, _ := r.functions.entryLocations(symname.NewMatcher(spec.Glob("*")), "")
		for _, at := range locations {
			names = append(names, spec.QuoteName(r.names.listedName(at)))
		}
	}
	slices.Sort(names)
	return slices.Compact(names), err
}

func variablesAt(at location, externs bool) (SiteVariables, error) {
	t := at.target
	variables, err := t.values.Variables(at.forValues(), externs)
	if err != nil {
		return SiteVariables{}, err
	}
	data, _ := t.file.DebugInfo(binary.OnDisk) // the variables came from it
	point := t.sourcePoint(data, at)
	scope := SiteVariables{File: point.File, Line: point.Line, Address: at.address, Variables: variables}
	scope.Site, _ = t.names.label(at.address, at.function)
	if point.Function.IsInlined() {
		scope.Inlined = t.names.listedName(location{inlined: point.Function.Symbol()})
	}
	return scope, nil
}
