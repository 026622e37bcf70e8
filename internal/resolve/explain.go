package resolve

import (
	"debug/elf"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"utrace/internal/binary/object"
	"utrace/internal/binary/sdt"
	"utrace/internal/binary/symname"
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

func didYouMean(names []string) string {
	switch last := len(names) - 1; {
	case last < 0:
		return ""
	case last > 0:
		return "; did you mean " + strings.Join(names[:last], ", ") + " or " + names[last] + "?"
	}
	return "; did you mean " + names[0] + "?"
}

func (b *binary) explainNoMatch(point spec.Point) error {
	if point.Kind == spec.Marker {
		for _, library := range b.libraries() {
			if slices.ContainsFunc(b.binary(library).markers(), func(marker sdt.Marker) bool { return MarkerFits(point, marker) }) {
				return noMatch("%s has no marker %s; %s", b.file.Path, point, tryLibrary(library, point))
			}
		}
		if len(b.markers()) == 0 {
			return noMatch("%s has no markers", b.file.Path)
		}
		return noMarker(fmt.Sprintf("%s has no marker %s", b.file.Path, point), point, b.markers())
	}
	name := point.Name.Text
	missing := fmt.Sprintf("%s has no function %s", b.file.Path, name)
	if point.Name.IsGlob() {
		missing = fmt.Sprintf("no function in %s matches %s", b.file.Path, name)
	}
	matcher := symname.NewMatcher(point.Name)
	if point.File != "" {
		if spots, _ := b.entrySpots(matcher, ""); len(spots) > 0 {
			return noMatch("%s from %s%s", missing, point.File, b.origins(spots))
		}
	}
	if b.options.NoInlines && len(b.inlinedCopies(matcher, point.File)) > 0 {
		return noMatch("%s but for inlined copies, which --no-inlines leaves out", missing)
	}
	imported := false
	for _, symbol := range b.file.Symbols() {
		if symbol.Name == name && !symbol.Imported && (symbol.Type == elf.STT_OBJECT || symbol.Type == elf.STT_TLS) {
			return noMatch("%s: that is a variable, which a probe can read as @%s", missing, name)
		}
		imported = imported || symbol.Imported && matcher.Rank(symbol.Name) > symname.ByGlob
	}
	if library := b.definer(matcher); library != nil {
		return noMatch("%s; %s", missing, tryLibrary(library, point))
	}
	if imported {
		return noMatch("%s; it imports it from a library that was not found, which is the target to name", missing)
	}
	if reason := b.whyNoFunction(point, matcher); reason != "" {
		return noMatch("%s: %s", missing, reason)
	}
	advice := didYouMean(b.nearNames(name))
	if b.file.ELF.SectionByType(elf.SHT_SYMTAB) == nil && b.finder.Symbols(b.file) == nil && b.goTable() == nil {
		advice += "\nThe file is stripped: only exported functions have names. Install its debug symbols, or use --debug-dir"
	}
	return noMatch("%s%s", missing, advice)
}

// origins lists what could follow the @ of a function.
func (b *binary) origins(spots []spot) string {
	var origins []string
	for _, at := range spots {
		f := at.function
		for _, origin := range []string{f.version, f.sourceFile, filepath.Base(b.declaredIn(f.start))} {
			if origin != "" && origin != "." {
				origins = appendNew(origins, "@"+origin)
			}
		}
	}
	if len(origins) == 0 {
		return "; without debug info only static functions have a known file"
	}
	return didYouMean(origins)
}

// definer returns the library in which the loader would find the function.
func (b *binary) definer(matcher *symname.Matcher) *object.File {
	for _, library := range b.libraries() {
		for _, symbol := range library.Symbols() {
			if library != b.file && !symbol.Local && isCode(library, &symbol) && matcher.Rank(symbol.Name) != symname.NoMatch {
				return library
			}
		}
	}
	return nil
}

func (b *binary) libraries() []*object.File {
	return slices.Concat(b.locator.Mapped(), b.locator.Libraries(b.file))
}

func tryLibrary(library *object.File, point spec.Point) string {
	point.File = ""
	name, _, _ := strings.Cut(filepath.Base(library.Path), ".so")
	return fmt.Sprintf("%s defines it: try %s:%s", library.Path, spec.QuoteTarget(name), point)
}

func (b *binary) nearNames(typed string) []string {
	typed, _, _ = strings.Cut(strings.Trim(typed, "*"), "<")
	if symname.GoPrinted(typed) != typed {
		typed = symname.Short(typed)
	}
	if open := strings.LastIndexByte(typed, '('); open > 0 && typed[open-1] != '.' {
		typed = typed[:open]
	}
	symbols := map[string][]string{}
	near := suggest.Near(typed, func(yield func(string) bool) {
		for _, f := range b.functions().all {
			short := symname.Short(f.name)
			if symbols[short] = append(symbols[short], f.name); !yield(short) {
				return
			}
		}
		for _, marker := range b.markers() {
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
	return noMatch("%s%s", missing, didYouMean(points))
}
