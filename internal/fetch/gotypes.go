package fetch

import "reflect"

// GoType is one of a Go program's run-time type descriptors, as plain data.
type GoType struct {
	// Address is the descriptor's link-time address, which an interface holds.
	Address uint64
	// Name is what %T prints: "*fs.PathError".
	Name string
	// Path is the name with its package's whole path, "*io/fs.PathError", for a
	// named type and a pointer to one. Otherwise it is Name.
	Path string
	Kind reflect.Kind
	Size uint64
	// Direct types are the data word of an interface; others are what it points to.
	Direct bool
	// IsError is set if the type implements error.
	IsError bool
	// HasMethods marks an interface whose first word leads to a method table, not straight to a type.
	HasMethods bool
	// Elem is set for arrays, maps, pointers and slices, and Key for maps.
	Elem, Key *GoType
	// Length is that of an array.
	Length uint64
	Fields []GoField
	// Map is nil for a map whose layout is not known.
	Map *GoMapLayout
}

// GoField is a field of a struct.
type GoField struct {
	Name     string
	Type     *GoType
	Offset   uint64
	Embedded bool
}

// Field returns a struct's own field of that name.
func (t *GoType) Field(name string) (GoField, bool) {
	for _, field := range t.Fields {
		if field.Name == name {
			return field, true
		}
	}
	return GoField{}, false
}

// GoMapLayout describes a group of eight entries, which starts with a control byte for each.
type GoMapLayout struct {
	// Swiss maps came with Go 1.24. Before, groups were buckets that end in a pointer to the next.
	Swiss       bool
	GroupSize   uint64
	Keys, Elems GoMapSlots
}

// GoMapSlots says where a group has its keys, or its elements.
type GoMapSlots struct {
	Offset, Stride uint64
	// Indirect slots point to their contents.
	Indirect bool
}
