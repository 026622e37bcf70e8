// Package symname knows how compilers name functions: the suffixes of clones,
// the mangling of C++ and Rust, and the type arguments of Go.
package symname

import (
	"cmp"
	"strings"

	"github.com/ianlancetaylor/demangle"
)

// Piece is what a symbol holds of its function.
type Piece uint8

// The pieces, from the most to the least like a function.
const (
	Whole Piece = iota // the function, or a clone that takes its arguments as declared
	Clone              // a copy whose arguments the compiler may have changed
	Tail               // what is left after its first part was split off
	Cold               // rarely run blocks, reached by jumps
)

// Split parts a symbol of C, C++ or Rust into its function's symbol and the
// piece that its suffixes name. Go's names have no such suffixes.
func Split(symbol string) (function string, piece Piece) {
	for start := 1; start < len(symbol); start++ {
		dot := strings.IndexByte(symbol[start:], '.')
		if dot < 0 {
			break
		}
		start += dot
		if piece, ok := pieceOf(symbol[start+1:]); ok {
			return symbol[:start], piece
		}
	}
	return symbol, Whole
}

func pieceOf(suffixes string) (Piece, bool) {
	piece := Whole
	for word := range strings.SplitSeq(suffixes, ".") {
		switch word {
		case "cold":
			piece = Cold
		case "part":
			piece = max(piece, Tail)
		case "isra", "constprop", "clone", "specialized", "argprom", "argelim":
			piece = max(piece, Clone)
		case "lto_priv", "localalias", "llvm", "__uniq":
		default:
			if word == "" || strings.Trim(word, "0123456789") != "" {
				return Whole, false
			}
		}
	}
	return piece, true
}

// IsMangled reports whether symbol looks like one of C++ or Rust.
func IsMangled(symbol string) bool {
	return strings.HasPrefix(symbol, "_Z") || strings.HasPrefix(symbol, "_R")
}

// Readable returns a symbol as people write it: with parameters and template
// arguments, without result type or Rust's hash. Any other name stays as it is.
func Readable(symbol string) string {
	if !IsMangled(symbol) {
		return symbol
	}
	text := filter(symbol, demangle.NoClones)
	// A template function's name follows its result type.
	if strings.Contains(text, ">(") {
		if start := strings.Index(text, filter(symbol, demangle.NoParams)+"("); start > 0 {
			text = text[start:]
		}
	}
	return text
}

// Short returns a symbol without parameters, template arguments or generics.
func Short(symbol string) string {
	if !IsMangled(symbol) {
		return replaceTypeArguments(symbol, "")
	}
	return withoutGenerics(filter(symbol, demangle.NoParams, demangle.NoEnclosingParams, demangle.NoTemplateParams))
}

// filter bounds the result, because substitutions can make it exponential.
func filter(symbol string, options ...demangle.Option) string {
	const logLength = 14
	return demangle.Filter(symbol, append(options, demangle.NoABITags, demangle.MaxLength(logLength))...)
}

// withoutGenerics drops each <...> that follows a name, as Rust leaves them in
// types; a leading one, as in <T as Trait>::f, stays.
func withoutGenerics(name string) string {
	if !strings.Contains(name, "<") || strings.Contains(name, "operator") {
		return name
	}
	name = strings.ReplaceAll(name, "::<>", "")
	kept := make([]byte, 0, len(name))
	for i, depth := 0, 0; i < len(name); i++ {
		switch c := name[i]; {
		case c == '<' && (depth > 0 || i > 0 && isWordCharacter(name[i-1])):
			depth++
		case depth == 0:
			kept = append(kept, c)
		case c == '>' && name[i-1] != '-':
			depth--
		}
	}
	return string(kept)
}

// GoPrinted returns a Go function's name as tracebacks and profiles print it.
func GoPrinted(name string) string { return replaceTypeArguments(name, "[...]") }

func replaceTypeArguments(name, replacement string) string {
	first, last := strings.IndexByte(name, '['), strings.LastIndexByte(name, ']')
	// The names of generated functions, such as type:.eq.[2]int, hold array types.
	if first < 1 || last < first || !isWordCharacter(name[first-1]) || strings.HasPrefix(name, "type:") {
		return name
	}
	return name[:first] + replacement + name[last+1:]
}

func isWordCharacter(c byte) bool {
	return c == '_' || c >= '0' && c <= '9' || c|0x20 >= 'a' && c|0x20 <= 'z' || c >= 0x80
}

// CompareAliases puts first the name that people know: malloc before __libc_malloc.
func CompareAliases(a string, aIsLocal bool, b string, bIsLocal bool) int {
	obscurity := func(name string, local bool) int {
		underscores := len(name) - len(strings.TrimLeft(name, "_"))
		if local {
			return underscores + 100
		}
		return underscores
	}
	return cmp.Or(cmp.Compare(obscurity(a, aIsLocal), obscurity(b, bIsLocal)),
		cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
}
