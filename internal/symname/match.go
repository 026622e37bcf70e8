package symname

import (
	"slices"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"utrace/internal/spec"
)

// Rank is how well a pattern fits a name. Only the best rank found counts, so a
// C name never means a C++ overload as well, nor a name a glob.
type Rank uint8

// The ranks, worst first.
const (
	NoMatch Rank = iota
	ByGlob
	ByShortName // every overload or instance
	ByReadableName
	BySymbol
)

// Matcher ranks function symbols, without clone suffixes, against one pattern.
type Matcher struct {
	pattern spec.Pattern
	// squeezed is the pattern without the spaces that people put in differently.
	squeezed string
	// words occur in any mangled symbol that the pattern can fit, which spares
	// demangling the others.
	words []string
}

// NewMatcher prepares pattern.
func NewMatcher(pattern spec.Pattern) *Matcher {
	return &Matcher{pattern, squeeze(pattern.Text), mangledWords(pattern.Text)}
}

// Pattern is what the Matcher was made from.
func (m *Matcher) Pattern() spec.Pattern { return m.pattern }

// Rank tries every spelling of symbol.
func (m *Matcher) Rank(symbol string) Rank {
	if symbol == m.pattern.Text {
		return BySymbol
	}
	rank := NoMatch
	if m.pattern.Match(symbol) {
		rank = ByGlob
	}
	for spelling, best := range m.spellings(symbol) {
		if squeeze(spelling) == m.squeezed {
			return best
		}
		if rank == NoMatch && best == ByShortName && m.pattern.Match(spelling) {
			rank = ByGlob
		}
		// A glob reaches into parameters and type arguments only if it spells them.
		if rank == NoMatch && strings.ContainsAny(m.pattern.Text, "(<[") && m.pattern.Match(spelling) {
			rank = ByGlob
		}
	}
	return rank
}

func (m *Matcher) spellings(symbol string) func(yield func(string, Rank) bool) {
	return func(yield func(string, Rank) bool) {
		if !IsMangled(symbol) {
			if printed := GoPrinted(symbol); printed != symbol || strings.Contains(symbol, "[...]") {
				_ = yield(printed, ByReadableName) && yield(Short(symbol), ByShortName)
			}
			return
		}
		if slices.ContainsFunc(m.words, func(word string) bool { return !strings.Contains(symbol, word) }) {
			return
		}
		// Only Rust's names can be readable in full without brackets.
		if strings.ContainsAny(m.pattern.Text, "(<") && !yield(Readable(symbol), ByReadableName) {
			return
		}
		short := Short(symbol)
		if !yield(short, ByShortName) || !strings.Contains(m.pattern.Text, "<") && !strings.HasPrefix(short, "<") {
			return
		}
		_ = yield(filter(symbol, demangle.NoParams), ByShortName) && yield(asPath(short), ByShortName)
	}
}

// asPath turns Rust's <T>::f and <T as Trait>::f into T::f.
func asPath(name string) string {
	inner, method, found := strings.Cut(strings.TrimPrefix(name, "<"), ">::")
	if !found || !strings.HasPrefix(name, "<") {
		return name
	}
	typeName, _, _ := strings.Cut(inner, " as ")
	return typeName + "::" + method
}

func squeeze(name string) string { return strings.ReplaceAll(name, " ", "") }

// mangledWords returns the words of a readable name that mangling keeps: those
// before any bracket, less the ones that it abbreviates or that demangling adds.
func mangledWords(name string) []string {
	const invented = "operator new delete std allocator basic_string basic_istream basic_ostream basic_iostream " +
		"char_traits non-virtual covariant return thunk transaction clone TLS init wrapper function for " +
		"anonymous namespace lambda unnamed type closure shim vtable as impl dyn mut const unsigned bool usize isize " +
		"u8 u16 u32 u64 u128 i8 i16 i32 i64 i128 f32 f64 str long short int double float void"
	if end := strings.IndexAny(name, "(<[{ "); end >= 0 {
		name = name[:end]
	}
	words := strings.FieldsFunc(name, func(r rune) bool { return r < 0x80 && !isWordCharacter(byte(r)) })
	return slices.DeleteFunc(words, func(word string) bool {
		return strings.Contains(invented, word) || strings.ContainsFunc(word, func(r rune) bool { return r >= 0x80 })
	})
}
