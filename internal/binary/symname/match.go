package symname

import (
	"iter"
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
	// hasBrackets means that the pattern may spell parameters or type arguments.
	hasBrackets bool
	// hasHash means that it ends in the hash of a Rust function.
	hasHash bool
	// words occur in any mangled symbol that the pattern can fit, which spares
	// demangling the others.
	words []string
}

// NewMatcher prepares pattern.
func NewMatcher(pattern spec.Pattern) *Matcher {
	return &Matcher{
		pattern:     pattern,
		squeezed:    squeeze(constLast(withoutABITags(pattern.Text))),
		hasBrackets: strings.ContainsAny(pattern.Text, "(<["),
		hasHash:     rustHash(pattern.Text, "::h") != "",
		words:       mangledWords(pattern.Text),
	}
}

// Pattern is what the Matcher was made from.
func (m *Matcher) Pattern() spec.Pattern { return m.pattern }

// Key is among the Keys of each symbol that the pattern is a readable name of.
func (m *Matcher) Key() string { return m.squeezed }

// Keys returns what an index of readable names must file symbol under.
func Keys(symbol string) []string {
	var keys []string
	for spelling := range (&Matcher{hasBrackets: true, hasHash: true}).spellings(symbol) {
		if key := squeeze(spelling); !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	return keys
}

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
		if (best == ByShortName || m.hasBrackets) && m.pattern.Match(spelling) {
			rank = ByGlob
		}
	}
	return rank
}

// spellings yields the other names of symbol, best first.
func (m *Matcher) spellings(symbol string) iter.Seq2[string, Rank] {
	return func(yield func(string, Rank) bool) {
		if !IsMangled(symbol) {
			if short := Short(symbol); short != symbol {
				_ = yield(GoPrinted(symbol), ByReadableName) && yield(short, ByShortName)
			}
			return
		}
		if slices.ContainsFunc(m.words, func(word string) bool { return !strings.Contains(symbol, word) }) {
			return
		}
		short := Short(symbol)
		loose := []string{short, asPath(short), asWritten(short)}
		if m.hasBrackets {
			readable := Readable(symbol)
			if !yield(readable, ByReadableName) {
				return
			}
			unqualified := strings.TrimSuffix(asWritten(readable), " const")
			name, suffix := nameAndSuffix(symbol)
			withResult := filter(name, demangle.NoClones) + suffix
			loose = append(loose, filter(name, demangle.NoParams)+suffix, asWritten(readable), unqualified, withResult)
		}
		if hash := rustHash(strings.TrimSuffix(symbol, "E"), "17h"); m.hasHash && hash != "" {
			loose = append(loose, Readable(symbol)+"::h"+hash)
		}
		for _, spelling := range slices.Compact(loose) {
			if !yield(spelling, ByShortName) {
				return
			}
		}
	}
}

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
