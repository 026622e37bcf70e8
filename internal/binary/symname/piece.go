package symname

import (
	"strconv"
	"strings"

	"github.com/ianlancetaylor/demangle"
)

// Compilers make several symbols of one function, and tell them apart by suffixes.
// A Piece goes by the function's name. An Offshoot is a function of its own, whose
// name keeps the suffix. Whatever is in neither table is an Unknown offshoot.

// Piece is what a symbol holds of its function.
type Piece uint8

// The pieces, from the most to the least like a function. The first two are calls.
const (
	Whole Piece = iota // the function, or a copy that takes its arguments as declared
	Clone              // a copy whose arguments the compiler may have changed
	Tail               // what is left after its first part was split off
	Cold               // blocks that were moved away
)

func pieceOfWord(word string) (Piece, bool) {
	switch word {
	case "lto_priv", "localalias", "llvm", "__uniq", "memprof", "internalized", "dfsan", "cfi":
		return Whole, true
	case "isra", "constprop", "clone", "specialized", "argprom", "argelim", "noalloc":
		return Clone, true
	case "part", "extracted":
		return Tail, true
	case "cold", "warm", "__part", "eh":
		return Cold, true
	}
	return Whole, word != "" && strings.Trim(word, "0123456789") == ""
}

// Offshoot is how a function that the compiler made relates to the one it came from.
type Offshoot uint8

// The offshoots. The calls of none of them are calls of the function.
const (
	NoOffshoot Offshoot = iota
	Outlined            // an OpenMP region or task, or a stub that leads to the function
	Resumption          // continues or destroys a coroutine, which the function only starts
	Resolver            // chooses among the function's versions for several processors
	Vectorized          // does the work of several calls at once
	Unknown             // may be anything, also a copy that takes the function's calls
)

func offshootOfWord(word string) Offshoot {
	word, _, _ = strings.Cut(word, "$") // mold names a stub in the PLT SYMBOL$plt
	switch word {
	case "_omp_fn", "_omp_cpyfn", "_loopfn", "omp_outlined", "omp_outlined_debug__", "omp_par",
		"cfi_jt", "org", "ifunc":
		return Outlined
	case "actor", "resume", "destroy", "cleanup":
		return Resumption
	case "resolver":
		return Resolver
	case "simdclone":
		return Vectorized
	}
	if strings.HasPrefix(word, "__await_suspend_wrapper") {
		return Resumption
	}
	return Unknown
}

// Split parts a symbol of C, C++ or Rust into its function's symbol and the
// piece that its suffixes name. Go's names have no such suffixes.
func Split(symbol string) (function string, piece Piece) {
	// Most symbols have no dot, and only the search from the front is vectorized.
	if !strings.Contains(symbol, ".") {
		return symbol, Whole
	}
	for function = symbol; ; {
		dot := strings.LastIndexByte(function, '.')
		if dot < 1 {
			return function, piece
		}
		named, known := pieceOfWord(function[dot+1:])
		if !known {
			return function, piece
		}
		function, piece = function[:dot], max(piece, named)
	}
}

// ColdOwner returns the symbol of the code from which a Cold piece was moved away.
func ColdOwner(symbol string) string {
	owner := symbol
	for rest := symbol; ; {
		dot := strings.LastIndexByte(rest, '.')
		piece, known := pieceOfWord(rest[dot+1:])
		if dot < 1 || !known {
			return owner
		}
		rest = rest[:dot]
		if piece == Cold {
			owner = rest
		}
	}
}

// Origin returns the function from which the compiler made function, a result of
// Split, and how. It returns "" if the name does not point to another.
func Origin(function string) (origin string, how Offshoot) {
	// The vector function ABI: _ZGV, the kind of vector, and the scalar function.
	if kind, scalar, found := strings.Cut(strings.TrimPrefix(function, "_ZGV"), "_"); found && kind != "" &&
		strings.HasPrefix(function, "_ZGV") {
		return scalar, Vectorized
	}
	origin, suffix := cutSuffix(function)
	if suffix == "" {
		return "", NoOffshoot
	}
	for word := range strings.SplitSeq(suffix[1:], ".") {
		if known := offshootOfWord(word); known != Unknown {
			return origin, known
		}
	}
	return origin, Unknown
}

// cutSuffix parts a function's symbol into the name that the source gave, perhaps
// mangled, and what the compiler added from a dot onwards.
func cutSuffix(function string) (name, suffix string) {
	first := strings.IndexByte(function, '.')
	if first < 1 || rustHash(strings.TrimSuffix(function, "E"), "17h") != "" {
		return function, ""
	}
	if coroutine, suffix, found := cutCoroutineFrame(function); found {
		return coroutine, suffix
	}
	if !IsMangled(function) {
		return function[:first], function[first:]
	}
	// Rust's legacy names, and gcc's for unnamed types, hold dots of their own.
	const mostDots = 64
	for dot, tried := first, 0; tried < mostDots; tried++ {
		if _, err := demangle.ToString(function[:dot], bounded); err == nil {
			return function[:dot], function[dot:]
		}
		next := strings.IndexByte(function[dot+1:], '.')
		if next < 0 {
			break
		}
		dot += 1 + next
	}
	return function, ""
}

// cutCoroutineFrame reads gcc's names for the parts of a coroutine. They take a pointer
// to a type that is named after the coroutine's symbol: ...14_Z4walki.Frame.actor.
func cutCoroutineFrame(function string) (coroutine, suffix string, found bool) {
	const frame = ".Frame"
	end := strings.LastIndex(function, frame)
	dot := strings.LastIndexByte(function, '.')
	if end < 0 || dot == end {
		return "", "", false
	}
	for start := end - 1; start > 0; start-- {
		if strings.HasSuffix(function[:start], strconv.Itoa(end+len(frame)-start)) {
			return function[start:end], function[dot:], true
		}
	}
	return "", "", false
}
