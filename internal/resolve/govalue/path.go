package govalue

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"utrace/internal/fetch"
	"utrace/internal/spec"
	"utrace/internal/spec/suggest"
)

// follow applies the steps of a path. Its errors are mistakes in them.
func (r *Reader) follow(p Place, steps []spec.Step) (Place, error) {
	for _, step := range steps {
		var err error
		switch isElement := step.Kind == spec.Index || step.Kind == spec.Key; {
		case step.Kind == spec.Assert:
			p, err = r.assert(p, step.Name)
		case p.kind() == reflect.Interface:
			err = errors.New("an interface has no fields or elements; first assert its type, as in x.(*main.T).name")
		case step.Kind == spec.Member, step.Kind == spec.Arrow:
			p, err = p.field(step.Name)
		case isElement && p.kind() == reflect.Map:
			p, err = r.lookUp(p, step)
		case step.Kind == spec.Index:
			p, err = p.element(step)
		case step.Kind == spec.Dereference && p.kind() == reflect.Pointer:
			p = p.through()
		case step.Kind == spec.AddressOf && !p.Held:
			pointer := &fetch.GoType{Name: "*" + p.Type.Name, Kind: reflect.Pointer, Size: wordSize, Elem: p.Type}
			p = Place{pointer, p.Expr, true}
		default:
			err = fmt.Errorf("that does not apply to a %s", p.typeName())
		}
		if err != nil {
			return p, err
		}
	}
	return p, nil
}

func (p Place) through() Place {
	if p.kind() != reflect.Pointer {
		return p
	}
	return Place{Type: p.Type.Elem, Expr: p.words()}
}

func (r *Reader) assert(p Place, name string) (Place, error) {
	if p.kind() != reflect.Interface {
		return p, fmt.Errorf("a %s is no interface, so its type cannot be asserted", p.typeName())
	}
	t, err := r.named(name)
	if err != nil {
		return p, err
	}
	// The stack has the data word, and on top of it the first.
	words, top := p.words().Then(fetch.Swap, 0), fetch.Expr{{Op: fetch.Pick}}
	isWanted := fetch.AtAddress(t.Address).Then(fetch.Equal, 0)
	inTable := fetch.Choose(top, top.Plus(wordSize).Deref(wordSize), fetch.Constant(0))
	if p.Type == nil {
		inTable = fetch.Choose(slices.Concat(top, isWanted), top, inTable)
	}
	if p.Type == nil || p.Type.HasMethods {
		words = slices.Concat(words, inTable).Then(fetch.Swap, 0).Then(fetch.Drop, 0)
	}
	return Place{t, slices.Concat(words, isWanted).Then(fetch.Require, fetch.WrongType), t.Direct}, nil
}

// named takes a type's name with its package's whole path, or as %T prints it.
func (r *Reader) named(name string) (*fetch.GoType, error) {
	plain := strings.NewReplacer(" ", "", "interface{}", "any", "interface {}", "any", "[]byte", "[]uint8").Replace
	wanted := plain(name)
	var exact, short []*fetch.GoType
	var known []string
	for _, t := range r.program.Types {
		full := fullName(t)
		if plain(full) == wanted {
			exact = append(exact, t)
		} else if plain(t.Name) == wanted {
			short = append(short, t)
		}
		known = append(known, full, t.Name)
	}
	if len(exact) == 0 {
		exact = short
	}
	switch {
	case len(exact) == 0:
		return nil, fmt.Errorf("the program puts no %s in an interface%s",
			name, suggest.DidYouMean(suggest.Near(name, slices.Values(known))))
	case len(exact) > 1:
		var names []string
		for _, t := range exact {
			names = append(names, fullName(t))
		}
		return nil, fmt.Errorf("%s is ambiguous; it may be %s", name, strings.Join(names, " or "))
	case exact[0].Kind == reflect.Interface:
		return nil, fmt.Errorf("%s is an interface; assert the concrete type", name)
	}
	return exact[0], nil
}

// field finds the shallowest of that name, as Go does.
func (p Place) field(name string) (Place, error) {
	const maxEmbedding = 8
	p = p.through()
	if p.kind() != reflect.Struct {
		return p, fmt.Errorf("%s has no fields", p.typeName())
	}
	level := []Place{p}
	for range maxEmbedding {
		var found, embedded []Place
		for _, outer := range level {
			for _, field := range outer.Type.Fields {
				part := Place{field.Type, outer.Expr.Plus(int64(field.Offset)), outer.Held}
				if field.Name == name {
					found = append(found, part)
				} else if field.Embedded && part.through().kind() == reflect.Struct {
					embedded = append(embedded, part.through())
				}
			}
		}
		if len(found) > 1 {
			return p, fmt.Errorf("%s has several embedded fields called %s", p.Type.Name, name)
		}
		if len(found) == 1 {
			return found[0], nil
		}
		level = embedded
	}
	var names []string
	for _, field := range p.Type.Fields {
		names = append(names, field.Name)
	}
	return p, fmt.Errorf("%s has no field %s; its fields are %s", p.Type.Name, name, strings.Join(names, ", "))
}

func integerOf(step spec.Step) (fetch.Expr, bool) {
	if step.Subscript != nil {
		return step.Subscript.Expr, step.Subscript.IsScalar()
	}
	return fetch.Constant(step.Number), step.Kind == spec.Index
}

func (p Place) element(step spec.Step) (Place, error) {
	p = p.through()
	index, isInteger := integerOf(step)
	switch {
	case p.kind() != reflect.Array && p.kind() != reflect.Slice:
		return p, fmt.Errorf("%s is neither an array, a slice nor a map", p.typeName())
	case !isInteger:
		return p, fmt.Errorf("an index into %s must be an integer", p.typeName())
	}
	offset, start := index.Combine(fetch.Multiply, fetch.Constant(int64(p.Type.Elem.Size))), p.Expr
	if p.kind() == reflect.Slice {
		length := fetch.Expr{{Op: fetch.Pick, Arg: 1}}.Plus(wordSize).Deref(wordSize)
		start = start.Provided(index.Combine(fetch.LessUnsigned, length), fetch.OutOfRange).Deref(wordSize)
	} else {
		start = start.Provided(index.Combine(fetch.LessUnsigned, fetch.Constant(int64(p.Type.Length))), fetch.OutOfRange)
	}
	return Place{p.Type.Elem, start.Combine(fetch.Add, offset), p.Held}, nil
}

func (r *Reader) lookUp(p Place, step spec.Step) (Place, error) {
	t := p.Type
	key, isInteger := integerOf(step)
	hasIntegers := t.Key.Kind >= reflect.Int && t.Key.Kind <= reflect.Uintptr || t.Key.Kind == reflect.Pointer
	switch {
	case t.Map == nil:
		return p, fmt.Errorf("this release of Go lays out %s in a way that is not known", t.Name)
	case t.Key.Kind == reflect.String && step.Kind != spec.Key:
		return p, fmt.Errorf(`the keys of %s are strings; write one in quotes, as in m["key"]`, t.Name)
	case t.Key.Kind != reflect.String && !hasIntegers:
		return p, fmt.Errorf("only a string, an integer or a pointer can be looked up, and the keys of %s are none", t.Name)
	case hasIntegers && !isInteger:
		return p, fmt.Errorf("the keys of %s are integers", t.Name)
	}
	plan := fetch.GoWalkPlan{Kind: fetch.GoMapElement, Type: t, TextKey: step.Name}
	return Place{Type: t.Elem, Expr: r.walk(slices.Concat(p.words(), key), plan)}, nil
}
