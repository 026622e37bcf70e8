// Package govalue compiles Go values by the program's run-time types, so it
// needs no debug info: interfaces, maps, and paths that lead on from those.
package govalue

import (
	"reflect"
	"slices"
	"strings"

	"utrace/internal/binary/gotype"
	"utrace/internal/dwarf/variable"
	"utrace/internal/fetch"
	"utrace/internal/spec"
)

const wordSize = 8

// Reader compiles the values of one file.
type Reader struct {
	types   *gotype.Set
	program *fetch.GoProgram
}

// NewReader lists all of the file's types in program, and adds to its walks from then on.
func NewReader(types *gotype.Set, program *fetch.GoProgram) *Reader {
	program.Types = types.All()
	return &Reader{types, program}
}

// Place is a value of a known type, and the way to it.
type Place struct {
	// Type is nil for an interface that may or may not have methods.
	Type *fetch.GoType
	// Expr leaves the value's address; if it is Held, its words.
	Expr fetch.Expr
	Held bool
}

var (
	emptyInterface  = &fetch.GoType{Name: "any", Kind: reflect.Interface, Size: 2 * wordSize}
	methodInterface = &fetch.GoType{Name: "interface", Kind: reflect.Interface, Size: 2 * wordSize, HasMethods: true}
)

// Interface is the one that two words hold.
func Interface(first, data fetch.Expr, hasMethods bool) Place {
	if hasMethods {
		return Place{methodInterface, slices.Concat(first, data), true}
	}
	return Place{emptyInterface, slices.Concat(first, data), true}
}

// AnyInterface is Interface where nothing tells whether it has methods.
func AnyInterface(first, data fetch.Expr) Place { return Place{nil, slices.Concat(first, data), true} }

func (p Place) kind() reflect.Kind {
	if p.Type == nil {
		return reflect.Interface
	}
	return p.Type.Kind
}

func (p Place) typeName() string {
	if p.Type == nil {
		return methodInterface.Name
	}
	return p.Type.Name
}

// words leaves the words of a pointer, a map or an interface. The way there is
// taken only once, as it may hold the search of a map.
func (p Place) words() fetch.Expr {
	switch {
	case p.Held:
		return p.Expr
	case p.kind() == reflect.Interface:
		return p.Expr.Then(fetch.Pick, 0).Deref(wordSize).Then(fetch.Swap, 0).Plus(wordSize).Deref(wordSize)
	}
	return p.Expr.Deref(wordSize)
}

// walk ends an expression that leaves two words.
func (r *Reader) walk(words fetch.Expr, plan fetch.GoWalkPlan) fetch.Expr {
	index := slices.Index(r.program.Walks, plan)
	if index < 0 {
		index, r.program.Walks = len(r.program.Walks), append(r.program.Walks, plan)
	}
	return slices.Concat(words, fetch.AtAddress(0)).Then(fetch.GoWalk, int64(index))
}

func alone(word fetch.Expr) fetch.Expr { return word.Then(fetch.Const, 0) }

// value reads what is at a place. A brief one is a part of a larger value.
func (r *Reader) value(p Place, brief bool) fetch.Value {
	packed := func(words fetch.Expr, kind fetch.GoWalkKind) fetch.Value {
		plan := fetch.GoWalkPlan{Kind: kind, Type: p.Type, Brief: brief}
		return fetch.Value{Kind: fetch.Packed, Walked: true, TypeName: p.typeName(), Expr: r.walk(words, plan)}
	}
	var v fetch.Value
	switch kind := p.kind(); {
	case kind == reflect.Interface:
		v = packed(p.words(), fetch.GoInterface)
		v.NonNil = p.words().Then(fetch.Drop, 0)
		text := r.walk(p.words(), fetch.GoWalkPlan{Kind: fetch.GoErrorText, Type: p.Type})
		v.AsText = &fetch.Value{Kind: fetch.String, Walked: true, TypeName: "string", Expr: text}
	case kind == reflect.String:
		v = fetch.Value{Kind: fetch.String, Walked: true, TypeName: p.Type.Name, Count: p.Expr.Plus(wordSize).Deref(wordSize)}
		v.Expr = r.walk(alone(p.Expr), fetch.GoWalkPlan{Kind: fetch.GoStringAt})
	case p.Type.Map != nil:
		v = packed(alone(p.words()), fetch.GoHeldValue)
		v.NonNil = p.words()
		// Both layouts begin with the count.
		v.Count = fetch.Choose(p.words(), p.words().Deref(wordSize), fetch.Constant(0))
	case p.Type.IsScalar():
		v = p.Type.Scalar()
		v.Expr = p.Expr
		if !p.Held {
			v.Expr = p.Expr.Deref(v.Size)
		}
	case p.Held:
		v = packed(alone(p.Expr), fetch.GoHeldValue)
	default:
		v = packed(alone(p.Expr), fetch.GoValueAt)
	}
	switch p.kind() {
	case reflect.Slice:
		v.NonNil, v.Count = p.Expr.Deref(wordSize), p.Expr.Plus(wordSize).Deref(wordSize)
	case reflect.Array:
		v.Count = fetch.Constant(int64(p.Type.Length))
	}
	return v
}

// Map finds the type of a map that debug info describes. That gives the address
// of its descriptor, or an offset, or neither if the linker has kept only a map
// type of another name.
func (r *Reader) Map(pointer fetch.Expr, descriptor uint64, key, element string) (Place, bool) {
	for _, t := range []*fetch.GoType{r.types.At(descriptor), r.types.At(r.types.Base() + descriptor)} {
		if t != nil && t.Map != nil {
			return Place{t, pointer, true}, true
		}
	}
	for _, t := range r.program.Types {
		if t.Map != nil && fullName(t.Key) == key && fullName(t.Elem) == element {
			return Place{t, pointer, true}, true
		}
	}
	return Place{}, false
}

// fullName spells a type with the whole paths of its packages, as debug info does.
func fullName(t *fetch.GoType) string {
	switch {
	case t.Kind == reflect.Pointer && t.Name[0] == '*':
		return "*" + fullName(t.Elem)
	case t.Kind == reflect.Slice && t.Name[0] == '[':
		return "[]" + fullName(t.Elem)
	case t.Kind == reflect.Map && strings.HasPrefix(t.Name, "map["):
		return "map[" + fullName(t.Key) + "]" + fullName(t.Elem)
	}
	return t.Path
}

// Compile follows the steps of wanted from p. The TYPE of wanted is left to the caller.
func (r *Reader) Compile(p Place, wanted spec.Value, brief bool) (variable.Operand, error) {
	p, err := r.follow(p, wanted.Steps)
	if err != nil {
		return variable.Operand{}, err
	}
	found := variable.Operand{Value: r.value(p, brief)}
	isBytes := p.kind() == reflect.Slice && p.Type.Elem.Kind == reflect.Uint8
	switch {
	case wanted.Type.Kind == spec.Natural, wanted.Type.Kind == spec.Interface:
	case wanted.Type.Kind == spec.String && (isBytes || p.kind() == reflect.String):
		// A slice begins as a string does. This is the plain form, which a TYPE can change.
		start := p.Expr.Deref(wordSize)
		found.Value = fetch.Value{Kind: fetch.String, TypeName: "string", Expr: start, Length: found.Value.Count}
	case wanted.Type.Kind == spec.String && found.Value.AsText != nil:
		found.Value = *found.Value.AsText
	case found.Value.Walked && found.Value.NonNil != nil:
		found.Value = fetch.Value{Kind: fetch.Hex, Size: wordSize, Expr: found.Value.NonNil} // its first word
	case found.Value.Walked:
		found.Value = fetch.Value{Kind: fetch.Array}
	}
	if !p.Held {
		found.Address = p.Expr
	}
	return found, nil
}
