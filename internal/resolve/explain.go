package resolve

import (
	"debug/elf"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"utrace/internal/binary"
	"utrace/internal/binary/object"
	"utrace/internal/binary/sdt"
	"utrace/internal/binary/symname"
	"utrace/internal/dwarf/debuginfo"
	"utrace/internal/spec"
	"utrace/internal/spec/suggest"
)

// ErrNoMatch is what the error for a point that names nothing is.
var ErrNoMatch = errors.New("nothing matches")

type noMatchError string

func (e noMatchError) Error() string { return string(e) }

func (noMatchError) Is(target error) bool { return target == ErrNoMatch }

// noMatch formats an error that is ErrNoMatch.
func noMatch(format string, args ...any) error { return noMatchError(fmt.Sprintf(format, args...)) }

// explainer says why a point names nothing in a file, and what might be meant.
type explainer struct {
	*target
	functions functionFinder
	files     *fileSet
}

func (e explainer) explainNoMatch(point spec.Point) error {
	if point.Kind == spec.Marker {
		fits := func(marker sdt.Marker) bool { return MarkerFits(point, marker) }
		for _, library := range e.libraries() {
			if slices.ContainsFunc(e.files.resolver(library).file.Markers(), fits) {
				return noMatch("%s has no marker %s; %s", e.file.Path, point, tryLibrary(library, point))
			}
		}
		if len(e.file.Markers()) == 0 {
			return noMatch("%s has no markers", e.file.Path)
		}
		return noMarker(fmt.Sprintf("%s has no marker %s", e.file.Path, point), point, e.file.Markers())
	}
	name := point.Name.Text
	missing := fmt.Sprintf("%s has no function %s", e.file.Path, name)
	if point.Name.IsGlob() {
		missing = fmt.Sprintf("no function in %s matches %s", e.file.Path, name)
	}
	matcher := symname.NewMatcher(point.Name)
	if point.File != "" {
		if locations, _ := e.functions.entryLocations(matcher, ""); len(locations) > 0 {
			return noMatch("%s from %s%s", missing, point.File, e.origins(locations))
		}
	}
	if e.options.NoInlines && len(e.functions.inlinedCopies(matcher, point.File)) > 0 {
		return noMatch("%s but for inlined copies, which --no-inlines leaves out", missing)
	}
	imported := false
	for _, symbol := range e.file.Symbols() {
		if symbol.Name == name && !symbol.Imported && (symbol.Type == elf.STT_OBJECT || symbol.Type == elf.STT_TLS) {
			return noMatch("%s: that is a variable, which a probe can read as @%s", missing, name)
		}
		imported = imported || symbol.Imported && matcher.Rank(symbol.Name) > symname.ByGlob
	}
	if library := e.definer(matcher); library != nil {
		return noMatch("%s; %s", missing, tryLibrary(library, point))
	}
	if imported {
		return noMatch("%s; it imports it from a library that was not found, which is the target to name", missing)
	}
	if !point.Name.IsGlob() {
		if names := e.qualifiedNames(name); len(names) > 0 {
			return noMatch("%s%s", missing, suggest.DidYouMean(names))
		}
	}
	if reason := e.whyNoFunction(point, matcher); reason != "" {
		return noMatch("%s: %s", missing, reason)
	}
	advice := suggest.DidYouMean(e.nearNames(name))
	if e.file.IsStripped() {
		advice += "\nThe file is stripped: only exported functions have names. " +
			"Install its debug symbols, or use --debug-dir"
	}
	return noMatch("%s%s", missing, advice)
}

// origins lists what could follow the @ of a function.
func (e explainer) origins(locations []location) string {
	var origins []string
	for _, at := range locations {
		f := at.function
		for _, origin := range []string{f.Version, f.SourceFile, filepath.Base(e.declaredIn(f.Start))} {
			if origin != "" && origin != "." {
				origins = appendNew(origins, "@"+origin)
			}
		}
	}
	if len(origins) == 0 {
		return "; without debug info only static functions have a known file"
	}
	return suggest.DidYouMean(origins)
}

// definer returns the library in which the loader would find the function.
func (e explainer) definer(matcher *symname.Matcher) *object.File {
	for _, library := range e.libraries() {
		for _, symbol := range library.Symbols() {
			if library != e.file.File && !symbol.Local && binary.IsFunction(library, &symbol) &&
				matcher.Rank(symbol.Name) != symname.NoMatch {
				return library
			}
		}
	}
	return nil
}

func (e explainer) libraries() []*object.File {
	return slices.Concat(e.files.locator.Mapped(), e.files.locator.Libraries(e.file.File))
}

func tryLibrary(library *object.File, point spec.Point) string {
	point.File = ""
	name, _, _ := strings.Cut(filepath.Base(library.Path), ".so")
	return fmt.Sprintf("%s defines it: try %s:%s", library.Path, spec.QuoteTarget(name), point)
}

func (e explainer) nearNames(typed string) []string {
	typed, _, _ = strings.Cut(strings.Trim(typed, "*"), "<")
	if symname.GoPrinted(typed) != typed {
		typed = symname.Short(typed)
	}
	if open := strings.LastIndexByte(typed, '('); open > 0 && typed[open-1] != '.' {
		typed = typed[:open]
	}
	symbols := map[string][]string{}
	near := suggest.Near(typed, func(yield func(string) bool) {
		for _, f := range e.file.Functions().All() {
			short := symname.Short(f.Name)
			symbols[short] = append(symbols[short], f.Name)
			if !yield(short) {
				return
			}
		}
		for _, marker := range e.file.Markers() {
			if !yield(marker.Name) {
				return
			}
		}
	})
	// The name is right, so its parameters are what is wrong.
	if len(near) > 0 && near[0] == typed && len(symbols[typed]) > 0 {
		const most = 8
		near = nil
		for _, symbol := range symbols[typed][:min(len(symbols[typed]), most)] {
			near = appendNew(near, symname.GoPrinted(symname.Readable(symbol)))
		}
	}
	return near
}

func noMarker(missing string, point spec.Point, markers []sdt.Marker) error {
	var names, points []string
	for _, marker := range markers {
		names = append(names, marker.Name)
	}
	for _, name := range suggest.Near(strings.Trim(point.Name.Text, "*"), slices.Values(names)) {
		for _, marker := range markers {
			if marker.Name == name {
				points = appendNew(points, MarkerPoint(marker).String())
			}
		}
	}
	if len(points) == 0 {
		return noMatch("%s; 'utrace list' shows those there are", missing)
	}
	return noMatch("%s%s", missing, suggest.DidYouMean(points))
}

// whyNoFunction is what the debug info knows of a name without code, or "".
func (e explainer) whyNoFunction(point spec.Point, matcher *symname.Matcher) string {
	data, err := e.file.DebugInfo(binary.OnDisk)
	switch name := point.Name.Text; {
	case err != nil || point.File != "" || point.Name.IsGlob():
	case point.NamesFile() && len(data.Sources(name)) > 0:
		return "that is a source file; name a line of it, as " + name + ":LINE"
	case data.DefinedNames(queryFor(matcher))[name]:
		return "the source defines it, but the compiler left no code that is marked as its own"
	}
	return ""
}

func (e explainer) explainNoFile(data *debuginfo.Data, name string) error {
	missing, base := fmt.Sprintf("%s has no code from a source file %s", e.file.Path, name), path.Base(name)
	var paths []string
	for _, source := range data.Sources(base) {
		if source.HasCode() {
			paths = append(paths, source.Path)
		}
	}
	if len(paths) > 0 {
		const most = 8
		return noMatch("%s%s", missing, suggest.DidYouMean(paths[:min(most, len(paths))]))
	}
	near := suggest.Near(base, data.FileNames)
	if slices.Contains(near, base) {
		return noMatch("%s: the compiler read it, but left no statement of it", missing)
	}
	return noMatch("%s%s", missing, suggest.DidYouMean(near))
}
