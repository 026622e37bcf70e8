package variable

import (
	"debug/dwarf"
	"fmt"
	"slices"

	"utrace/internal/fetch"
	"utrace/internal/reason"
	"utrace/internal/spec"
)

// GoDynamic is a Go interface or map. What it holds is told by the program's
// run-time types, not by debug info.
type GoDynamic struct {
	// Words are an interface's two, or a map's one.
	Words      []fetch.Expr
	HasMethods bool
	// Key and Element name a map's types. Descriptor is the address or the offset
	// of its own run-time type, or 0.
	Key, Element string
	Descriptor   uint64
}

// GoReader compiles a GoDynamic, and a path from there. A brief value is a part
// of a larger one.
type GoReader func(held GoDynamic, wanted spec.Value, brief bool) (Operand, error)

// leavesPerGoDynamic is what one counts as, for the room that it takes.
const leavesPerGoDynamic = 8

// goDynamic recognises an interface or a map. missing says why its words cannot be read.
func (f *Frame) goDynamic(o instance) (held GoDynamic, missing error, ok bool) {
	const (
		attrGoKey, attrGoElement, attrGoRuntimeType dwarf.Attr = 0x2901, 0x2902, 0x2904
	)
	if f.ReadGo == nil || o.isAddress {
		return held, nil, false
	}
	words := int64(0)
	if t := o.bare(); t.HasName("runtime.iface") || t.HasName("runtime.eface") {
		words, held.HasMethods = 2, t.HasName("runtime.iface")
	}
	for t, depth := o.dataType, 0; t.Tag() == dwarf.TagTypedef && depth < maxTypeDepth; t, depth = typeOf(t.Entry), depth+1 {
		if t.Attr(attrGoKey).Exists() {
			words, held.Descriptor = 1, t.Attr(attrGoRuntimeType).Number
			held.Key, held.Element = t.Attr(attrGoKey).Entry().Name(), t.Attr(attrGoElement).Entry().Name()
			break
		}
	}
	for i := range words {
		word, err := o.at.from(64 * i).read(64)
		if err != nil {
			word, missing = fetch.Constant(0), err
		}
		held.Words = append(held.Words, word)
	}
	return held, missing, words > 0
}

// goOperand compiles a path that asserts a type or looks up a key. ok is false for any other.
func (f *Frame) goOperand(o instance, wanted spec.Value) (result Operand, ok bool, err error) {
	if f.ReadGo == nil {
		return Operand{}, false, nil
	}
	// A TYPE is as a last step, since it changes how an interface or a map is read.
	steps := wanted.Steps
	if wanted.Type.Kind != spec.Natural && wanted.Type.Length == 0 {
		steps = append(slices.Clip(steps), spec.Step{Kind: spec.Index})
	}
	for i, step := range steps {
		if step.Kind != spec.Assert && step.Kind != spec.Key && step.Kind != spec.Index {
			continue
		}
		part, err := f.follow(o, steps[:i])
		if err != nil {
			return Operand{}, true, err
		}
		held, why, isDynamic := f.goDynamic(part)
		switch {
		case isDynamic:
			wanted.Steps = wanted.Steps[i:]
			result, err = f.ReadGo(held, wanted, false)
			if err != nil && len(wanted.Steps) == 0 {
				return Operand{}, false, nil // The TYPE applies to the raw words.
			}
			if err == nil && why != nil {
				result = Operand{Value: missing(result.Value, why)}
			}
			return result, true, err
		case step.Kind == spec.Assert:
			return result, true, fmt.Errorf("%s is no interface of Go, so its type cannot be asserted", part.name())
		case step.Kind == spec.Key:
			return result, true, fmt.Errorf("%s is no map of Go, so it has no keys", part.name())
		}
	}
	return Operand{}, false, nil
}

// goValue shows an interface or a map. If that cannot be, its raw words are left to the caller.
func (r *renderer) goValue(v fetch.Value, o instance, depth int) (fetch.Value, bool) {
	held, why, ok := r.goDynamic(o)
	if !ok || why != nil {
		return v, false
	}
	read, err := r.ReadGo(held, spec.Value{}, depth > 0)
	if err != nil {
		return v, false
	}
	r.leaves -= leavesPerGoDynamic
	read.Value.Name, read.Value.TypeName = v.Name, v.TypeName
	return read.Value, true
}

// goError compiles the last result of type error.
func (f *Frame) goError(wanted spec.Value) (Operand, error) {
	_, results := f.goSignature()
	for _, slot := range slices.Backward(results) {
		if slot.HasName("error") {
			return f.operand(slot.instance, wanted)
		}
	}
	return Operand{}, reason.NoErrorResult.Because("the function returns no error")
}
