package main

import (
	"strings"

	"utrace/internal/spec"
)

// isPastPoint reports whether a probe has got to its values: it has a space
// outside the brackets of a signature.
func isPastPoint(probe string) bool {
	depth := 0
	return strings.ContainsFunc(probe, func(c rune) bool {
		depth += strings.Count("(<[", string(c)) - strings.Count(")>]", string(c))
		return c == ' ' && depth <= 0
	})
}

// valueWords completes the built-in value or the TYPE that typed ends in.
func valueWords(typed string) []string {
	earlier := strings.TrimRight(typed, "$abcdefghijklmnopqrstuvwxyz0123456789")
	if strings.HasSuffix(earlier, ":") {
		return prefixed(earlier, spec.TypeNames())
	}
	return prefixed(earlier, append(spec.BuiltinNames(), "after(", "len(", "if", "nil"))
}
