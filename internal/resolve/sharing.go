package resolve

import (
	"fmt"
	"slices"
	"strings"

	"utrace/internal/binary"
	"utrace/internal/binary/symname"
)

// sharingNotes names the other functions whose calls pass the locations too.
func (s entrySelector) sharingNotes(locations []location) []string {
	own := map[string]bool{}
	for _, at := range locations {
		own[at.name()] = true
	}
	var notes []string
	for _, at := range locations {
		if at.function == nil || !isCalled(at.function) {
			continue
		}
		if others := s.otherNames(at.function, own); others != "" {
			notes = appendNew(notes,
				fmt.Sprintf("%s shares code with %s, whose calls count too", s.names.shown(at.function.Name), others))
		}
	}
	return notes
}

// isCalled leaves out labels, IFUNCs, which have a note of their own, and cold parts, of
// which the empty ones lie at the start of the next.
func isCalled(f *binary.Function) bool { return !f.Untyped && !f.IFunc && f.Piece != symname.Cold }

// otherNames lists a few of the functions at the address of f, less those of its event.
func (s entrySelector) otherNames(f *binary.Function, own map[string]bool) string {
	const most = 3
	var names []string
	for _, other := range s.file.Functions().Sharing(f.Start) {
		if own[other.Name] || !isCalled(other) || other.Obsolete || isSpellingOf(other.Name, f.Name) {
			continue
		}
		name := s.names.shown(other.Name)
		if slices.ContainsFunc(names, func(listed string) bool { return isSpellingOf(name, listed) }) {
			continue
		}
		// A linker may fold thousands.
		if len(names) == most {
			return strings.Join(names, ", ") + " and others"
		}
		names = append(names, name)
	}
	return strings.Join(names, ", ")
}

// isSpellingOf recognises two names for one function: the variants of a constructor,
// and a C library's malloc and __libc_malloc, or open and open64.
func isSpellingOf(a, b string) bool {
	if symname.IsMangled(a) || symname.IsMangled(b) {
		return symname.AreVariants(a, b)
	}
	holds := func(reserved, name string) bool {
		return strings.HasPrefix(reserved, "_") && strings.Contains(reserved, strings.TrimLeft(name, "_"))
	}
	a, b = strings.TrimSuffix(a, "64"), strings.TrimSuffix(b, "64")
	return a == b || holds(a, b) || holds(b, a)
}
