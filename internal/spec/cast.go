package spec

import "strings"

// cast takes "(TYPE)" if that is what the bracket ahead holds. C tells (a)-b
// from (T)-b by its declarations, which are not known yet. So before what could
// be an operator, only a text that can be nothing but a type counts as one.
func (s *scanner) cast(depth int) (name string, isCast bool) {
	ahead := *s
	name, found := ahead.typeInBrackets()
	if !found || !couldBeType(name) {
		return "", false
	}
	certain := isCertainlyType(name)
	if certain || depth > 0 {
		ahead.skipSpace()
	}
	switch c := ahead.peek(); {
	case isIdentifier(c) || c == '$' || c == '@' || c == '(':
	case certain && strings.IndexByte("*&+-~!%'", c) >= 0 && !ahead.sees("!=") && !ahead.sees("&&"):
	case c == '%' && depth == 0:
	default:
		return "", false
	}
	*s = ahead
	return name, true
}

// typeInBrackets takes a pair of round brackets, and returns all that they hold.
func (s *scanner) typeInBrackets() (string, bool) {
	if !s.sees("(") {
		return "", false
	}
	rest, open := s.rest(), 0
	for i := range min(len(rest), MaxName) {
		switch rest[i] {
		case '(':
			open++
		case ')':
			open--
		}
		if open == 0 {
			s.position += i + 1
			name := strings.TrimSpace(rest[1:i])
			return name, name != ""
		}
	}
	return "", false
}

// couldBeType reports whether text is words that may be qualified, have type
// arguments, and have stars after them as in C or before them as in Go.
func couldBeType(text string) bool {
	text = strings.Trim(text, "* ")
	if before, arguments, found := strings.Cut(text, "<"); found {
		end := strings.LastIndexByte(arguments, '>')
		if end < 0 || strings.ContainsAny(arguments, "|=$") {
			return false
		}
		text = before + arguments[end+1:]
	}
	text = strings.NewReplacer("::", ".", " / ", "?", "* const", "", "*const", "").Replace(text)
	isPart := func(c rune) bool { return c > 0x7f || isIdentifier(byte(c)) || strings.ContainsRune(" ./", c) }
	return text != "" && !isDigit(text[0]) && strings.TrimFunc(text, isPart) == ""
}

func isCertainlyType(text string) bool {
	if _, isScalar := ScalarType(text); isScalar {
		return true
	}
	return strings.HasSuffix(text, "_t") || strings.HasSuffix(text, "*") || strings.HasSuffix(text, ">") ||
		strings.Contains(strings.TrimLeft(text, "* "), " ")
}

// ScalarType returns the type of number that C, Go, Rust or a probe means by name
// on a 64-bit Linux. Casts to these need no debug info.
func ScalarType(name string) (Type, bool) {
	if t, found := cInteger(strings.Fields(name)); found {
		return t, true
	}
	switch name {
	case "size_t", "uintptr_t", "uintptr", "usize", "uint":
		name = "u64"
	case "ssize_t", "intptr_t", "ptrdiff_t", "isize":
		name = "s64"
	case "byte":
		name = "u8"
	case "float", "float32":
		name = "f32"
	case "double", "float64":
		name = "f64"
	}
	t, found := ElementType(strings.NewReplacer("uint", "u", "int", "s", "i", "s", "_t", "").Replace(name))
	return t, found && t.Size > 0 && t.Kind != Hex
}

func cInteger(words []string) (Type, bool) {
	t := Type{Kind: Signed, Size: 4}
	for _, word := range words {
		switch word {
		case "unsigned":
			t.Kind = Unsigned
		case "char":
			t.Size = 1
		case "short":
			t.Size = 2
		case "long":
			t.Size = 8
		case "signed", "int":
		default:
			return Type{}, false
		}
	}
	return t, len(words) > 0
}
