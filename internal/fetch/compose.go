package fetch

import "slices"

// Walk returns the members of an Array whose elements are linked, not in a row.
// The local is first for the first of them, and next for each that follows.
// Both next and element find the current node with InLocal(local). A walk
// inside element takes another local.
func Walk(local int, first, next Expr, element Value, most int) []Value {
	members := make([]Value, most)
	for i := range members {
		step := Binding{local, next}
		if i == 0 {
			step.Expr = first
		}
		members[i] = element
		members[i].Let = slices.Concat([]Binding{step}, element.Let)
	}
	return members
}

// Entry is one element of a map.
func Entry(key, value Value) Value {
	key.Name, value.Name = "key", "value"
	return Value{Kind: Struct, Members: []Value{key, value}}
}

// MapOf is a map that has size elements, of which entries reads the first.
func MapOf(size Expr, entries []Value) Value {
	return Value{Kind: Struct, Format: Map, Count: size, Members: []Value{
		{Name: "size", Kind: Unsigned, Size: 8, Expr: size},
		{Name: "entries", Kind: Array, Length: size, Members: entries},
	}}
}
