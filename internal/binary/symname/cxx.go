package symname

import "strings"

// ThunkTarget returns the symbol of the method that a C++ thunk stands for, or "".
func ThunkTarget(symbol string) string {
	rest, isSpecial := strings.CutPrefix(symbol, "_ZT")
	if !isSpecial {
		return ""
	}
	// A covariant thunk adjusts the result as well as the object.
	adjustments := 1
	if after, covariant := strings.CutPrefix(rest, "c"); covariant {
		rest, adjustments = after, 2
	}
	for range adjustments {
		// h has one number and v two, each ended by an underscore.
		numbers := strings.IndexByte("hv", (rest + " ")[0]) + 1
		parts := strings.SplitN(rest, "_", numbers+1)
		if numbers == 0 || len(parts) <= numbers {
			return ""
		}
		rest = parts[numbers]
	}
	return "_Z" + rest
}

// Destructor splits a C++ destructor's symbol into what its variants share and
// its own digit: 0 also frees, 1 also destroys virtual bases, 2 has the body.
func Destructor(symbol string) (class string, variant byte, ok bool) {
	rest, ok := strings.CutSuffix(symbol, "Ev")
	n := len(rest)
	hasVariant := n > 4 && rest[n-2] == 'D' && rest[n-1] >= '0' && rest[n-1] <= '4'
	if ok && hasVariant && IsMangled(rest) && strings.Contains(Short(symbol), "::~") {
		return rest[:n-2], rest[n-1], true
	}
	return "", 0, false
}

// AreVariants reports whether two symbols differ just in the digit that tells apart the
// variants of one constructor or destructor. The one with the higher digit has the body.
func AreVariants(a, b string) bool {
	if len(a) != len(b) || !IsMangled(a) {
		return false
	}
	for i := 1; i < len(a); i++ {
		if a[i] != b[i] {
			return (a[i-1] == 'C' || a[i-1] == 'D') && a[i+1:] == b[i+1:] && Readable(a) == Readable(b)
		}
	}
	return false
}

// IsConstructor tells, of a symbol that has variants, a constructor from a destructor.
func IsConstructor(symbol string) bool { return !strings.Contains(Short(symbol), "::~") }
