package variable

import (
	"debug/dwarf"
	"errors"
	"fmt"
	"slices"

	"utrace/internal/dwarf/debuginfo"
	"utrace/internal/fetch"
	"utrace/internal/spec"
)

// Target is a type that a word can be cast to.
type Target struct {
	frame *Frame
	// as lacks only its location.
	as instance
}

// CastTo finds the type of that name, or a pointer to it.
func (f *Frame) CastTo(name string, pointer bool) (Target, error) {
	t, err := f.typeNamed(name)
	if bare := t.bare(); err == nil && !pointer && (bare.isRecord() || bare.isArray()) {
		err = fmt.Errorf("it is no number or pointer; did you mean (%s *)?", name)
	}
	return Target{f, instance{dataType: t, isAddress: pointer}}, err
}

// Of compiles the steps of wanted, from source converted to the type.
func (t Target) Of(source fetch.Value, wanted spec.Value) (Operand, error) {
	word, err := t.convert(source)
	if err != nil {
		return Operand{}, fmt.Errorf("%s: %w", wanted.Text, err)
	}
	t.as.at = location{{word: word}}
	return t.frame.operand(t.as, wanted)
}

// convert moves a pointer between a class and its base, as C++ does.
func (t Target) convert(source fetch.Value) (fetch.Expr, error) {
	f, word, to := t.frame, source.Expr, t.as.bare()
	if !t.as.isAddress {
		to = typeOf(to.Entry).bare() // a typedef may be a pointer
	}
	if source.Class == "" || !to.isClass() || to.name() == source.Class {
		return word, nil
	}
	const unconverted = "cast to (void *) first to keep the address"
	bases := f.basesNamed(instance{dataType: to, at: inMemory(fetch.Constant(0))}, source.Class, 0)
	isDownward := len(bases) > 0
	if !isDownward {
		// Types that the debug info does not relate keep the address.
		if from, err := f.typeNamed(source.Class); err == nil {
			bases = f.basesNamed(instance{dataType: from, at: inMemory(word)}, to.name(), 0)
		}
	}
	if len(bases) == 0 {
		return word, nil
	}
	if slices.ContainsFunc(bases[1:], func(b basePart) bool { return !b.isVirtual || !bases[0].isVirtual }) {
		return nil, fmt.Errorf("%s and %s are related in several ways; cast to a class between them, or %s",
			source.Class, to.name(), unconverted)
	}
	moved, err := bases[0].at.address(0)
	switch {
	case err != nil:
		return nil, err
	case isDownward && len(moved) > 1:
		return nil, fmt.Errorf("%s is in a virtual base of %s; %s", source.Class, to.name(), unconverted)
	case isDownward:
		moved = word.Plus(-moved[0].Arg)
	}
	if slices.Equal(moved, word) {
		return word, nil
	}
	return fetch.Choose(word, moved, fetch.Constant(0)), nil
}

// basePart is the part of an object that one of its base classes makes up.
type basePart struct {
	at        location
	isVirtual bool
}

func (f *Frame) basesNamed(o instance, name string, depth int) (parts []basePart) {
	for field := range f.complete(o.bare()).fields() {
		if field.Tag() != dwarf.TagInheritance || depth > maxBases {
			continue
		}
		if base := f.field(o, field); base.bare().name() == name {
			parts = append(parts, basePart{base.at, field.Flag(dwarf.AttrVirtuality)})
		} else {
			parts = append(parts, f.basesNamed(base, name, depth+1)...)
		}
	}
	return parts
}

// isClass reports whether t is a record that may have base classes.
func (t dataType) isClass() bool {
	language := debuginfo.LanguageOf(t.Entry)
	return t.isRecord() && (language == debuginfo.CPlusPlus || language == debuginfo.Unknown)
}

// Knows reports whether the name that a value starts with is in scope, if only ambiguously.
func (f *Frame) Knows(wanted spec.Value) bool {
	_, _, err := f.find(wanted)
	return !errors.Is(err, errNoVariable)
}
