// Package symname knows how compilers name functions: the suffixes of clones,
// the mangling of C++ and Rust, and the type arguments of Go.
package symname

import (
	"cmp"
	"strings"

	"github.com/ianlancetaylor/demangle"
)

// IsMangled reports whether symbol looks like one of C++ or Rust.
func IsMangled(symbol string) bool {
	return strings.HasPrefix(symbol, "_Z") || strings.HasPrefix(symbol, "_R")
}

// Readable returns a symbol as people write it: with parameters and template
// arguments, without result type, Rust's hash or the suffixes of a Piece. Any
// other name stays as it is.
func Readable(symbol string) string {
	if !IsMangled(symbol) {
		return symbol
	}
	name, suffix := nameAndSuffix(symbol)
	text := filter(name, demangle.NoClones)
	// A template function's name follows its result type.
	if strings.Contains(text, ">(") {
		if start := strings.Index(text, filter(name, demangle.NoParams)+"("); start > 0 {
			text = text[start:]
		}
	}
	return text + suffix
}

// Short returns a symbol without parameters, template arguments or generics.
func Short(symbol string) string {
	if !IsMangled(symbol) {
		return replaceTypeArguments(symbol, "")
	}
	name, suffix := nameAndSuffix(symbol)
	text := filter(name, demangle.NoParams, demangle.NoEnclosingParams, demangle.NoTemplateParams)
	return withoutGenerics(text) + suffix
}

// nameAndSuffix returns what to demangle, and the suffix of an Offshoot.
func nameAndSuffix(symbol string) (name, suffix string) {
	function, _ := Split(symbol)
	return cutSuffix(function)
}

// bounded limits a demangled name to 2^14 bytes: substitutions can make it exponential.
var bounded = demangle.MaxLength(14)

func filter(name string, options ...demangle.Option) string {
	return demangle.Filter(name, append(options, demangle.NoABITags, bounded)...)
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
