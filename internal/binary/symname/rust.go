package symname

import "strings"

// IsRust reports whether a function's symbol is mangled in one of Rust's two ways.
func IsRust(function string) bool {
	return strings.HasPrefix(function, "_R") || rustHash(strings.TrimSuffix(function, "E"), "17h") != ""
}

// ClosureOwner returns the Short name of the Rust function that holds a closure, or "".
func ClosureOwner(function string) string {
	// The test of the mangled name spares demangling most others.
	if !strings.Contains(function, "$u7b$closure$u7d$") && !strings.HasPrefix(function, "_RNC") {
		return ""
	}
	name := Short(function)
	if end := strings.LastIndex(name, "::{"); end > 0 {
		return name[:end]
	}
	return ""
}
