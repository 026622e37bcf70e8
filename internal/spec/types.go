package spec

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

const typeLetters = "suxf"

var widths = []string{"8", "16", "32", "64"}

// typeWords are the types that have no width, each first by its usual name.
var typeWords = []struct {
	name string
	kind TypeKind
}{
	{"string", String}, {"ustring", String}, {"bytes", Bytes}, {"hex", HexDigits}, {"symbol", Symbolic},
	{"interface", Interface}, {"error", Interface}, {"any", Interface},
}

// TypeNames lists what may follow the colon of a TYPE.
func TypeNames() []string {
	names := []string{"string", "symbol", "bytes[", "hex[", "interface", "f32", "f64"}
	for _, width := range widths {
		names = append(names, "s"+width, "u"+width, "x"+width)
	}
	return names
}

// IsBuffer reports whether the type reads bytes, zeros included.
func (t Type) IsBuffer() bool { return t.Kind == Bytes || t.Kind == HexDigits }

// seesType tells the colon of a TYPE from that of a ternary.
func (s *scanner) seesType() bool {
	ahead := *s
	if !ahead.take(":") {
		return false
	}
	_, known := ElementType(ahead.takeWhile(isIdentifier))
	return known || s.ternaries == 0
}

// typeName reads ":TYPE".
func (s *scanner) typeName(depth int) (Type, error) {
	s.take(":")
	name := s.takeWhile(isIdentifier)
	t, known := ElementType(name)
	if !known && (s.sees("]") || name != "" && isDigit(name[0])) {
		return Type{}, errors.New("there are no ranges; for N bytes from index I, write &text[I]:bytes[N]")
	}
	if !known {
		return Type{}, fmt.Errorf("unknown type %q; there are s8 to s64, u8 to u64, x8 to x64, f32, f64, "+
			"string, symbol, bytes[N], hex[N] and TYPE[N]", name)
	}
	if !s.take("[") {
		return t, nil
	}
	count, err := s.enclosed("]", depth)
	if err != nil {
		return Type{}, err
	}
	length, isConstant := count.integer()
	switch {
	case t.Kind == Interface:
		return Type{}, fmt.Errorf("%s takes no [N]", name)
	case !isConstant || t.IsBuffer():
		t.Length, t.Count = MaxCounted, &count
	case length < 1 || length > MaxArrayLength:
		return Type{}, fmt.Errorf("an array has from 1 to %d elements", MaxArrayLength)
	default:
		t.Length = int(length)
	}
	return t, nil
}

// ElementType returns the TYPE that has that name.
func ElementType(name string) (Type, bool) {
	for _, word := range typeWords {
		if word.name == name {
			return Type{Kind: word.kind}, true
		}
	}
	if name == "" {
		return Type{}, false
	}
	letter := strings.IndexByte(typeLetters, name[0])
	width := slices.Index(widths, name[1:])
	if letter < 0 || width < 0 {
		return Type{}, false
	}
	t := Type{Kind: Signed + TypeKind(letter), Size: 1 << width}
	return t, t.Kind != Float || t.Size >= 4
}

// String spells the type as a probe does; it is "" for Natural.
func (t Type) String() string {
	switch {
	case t.Count != nil:
		return fmt.Sprintf("%s[%s]", t.element(), t.Count.Text)
	case t.Length > 0:
		return fmt.Sprintf("%s[%d]", t.element(), t.Length)
	}
	return t.element()
}

func (t Type) element() string {
	for _, word := range typeWords {
		if word.kind == t.Kind {
			return word.name
		}
	}
	if t.Kind == Natural {
		return ""
	}
	return fmt.Sprintf("%c%d", typeLetters[t.Kind-Signed], 8*t.Size)
}
