package variable

import (
	"debug/dwarf"
	"fmt"
	"slices"
	"strings"

	"utrace/internal/binary/symname"
	"utrace/internal/dwarf/debuginfo"
	"utrace/internal/dwarf/dwarfdata"
	"utrace/internal/fetch"
	"utrace/internal/spec"
)

// Go's register convention says where parameters are at a function's entry and
// results at its returns. Its location lists are often wrong at both.

// goSlot is a parameter or result with its place.
type goSlot struct {
	entry dwarfdata.Entry
	name  string
	instance
}

// goSignature assigns registers and stack slots as Go's internal ABI does.
func (f *Frame) goSignature() (parameters, results []goSlot) {
	floats := 15
	if f.isARM {
		floats = 16
	}
	var stack int64
	for _, list := range []*[]goSlot{&parameters, &results} {
		c := caller{Frame: f, integers: f.abi.GoArguments, floats: floats}
		if symname.IsCgoStub(f.point.Function.Entry.Name()) {
			c.integers, c.floats = nil, 0
		}
		for _, e := range variablesOf(f.point.Function.Entry) {
			isResult := e.Inherited(dwarf.AttrVarParam).Number != 0
			if e.Tag() != dwarf.TagFormalParameter || isResult != (list == &results) {
				continue
			}
			if list == &parameters && f.takesDictionary(len(parameters)) {
				c.integers = c.integers[min(1, len(c.integers)):]
			}
			name, escaped := strings.CutPrefix(e.Name(), "&")
			// The compiler lists the results of a function with a defer twice.
			if name != "_" && slices.ContainsFunc(*list, func(slot goSlot) bool { return slot.name == name }) {
				continue
			}
			o := instance{dataType: typeOf(e)}
			if escaped {
				o.dataType = typeOf(o.bare().Entry)
			}
			t, attempt := o.bare(), c
			o.at = attempt.inGoRegisters(t)
			if o.at != nil {
				c = attempt
			} else {
				stack = alignUp(stack, t.alignment())
				o.at = inMemory(fetch.InRegister(f.abi.StackPointer).Plus(wordSize + stack))
				stack += max(0, t.size())
			}
			*list = append(*list, goSlot{e, name, o})
		}
		stack = alignUp(stack, wordSize)
	}
	return parameters, results
}

// takesDictionary reports whether generic code gets its type dictionary, which
// the debug info may leave out, before the parameter with that index.
func (f *Frame) takesDictionary(index int) bool {
	function := f.point.Function.Entry
	name := function.Name()
	if !strings.Contains(name, "[go.shape.") || strings.Contains(name[strings.LastIndexByte(name, ']')+1:], ".func") ||
		slices.ContainsFunc(variablesOf(function), func(e dwarfdata.Entry) bool {
			return e.Tag() == dwarf.TagFormalParameter && e.Name() == ".dict"
		}) {
		return false
	}
	isMethod := !strings.HasSuffix(name, "]")
	return isMethod && index == 1 || !isMethod && index == 0
}

// inGoRegisters gives each scalar of t a register, or returns nil.
func (c *caller) inGoRegisters(t dataType) location {
	var at location
	var filled int64
	fits := t.size() > 0 && !hasLongArray(t, 0) && t.eachScalar(func(part dataType, offset int64) bool {
		if gap := 8*offset - filled; gap > 0 {
			at = append(at, piece{bits: gap, missing: optimizedOut})
		}
		p := piece{bits: 8 * max(1, part.size()), missing: inVectorRegister}
		switch {
		case part.encoding() == encodingComplex:
			c.floats -= 2
		case part.encoding() == encodingFloat:
			c.floats--
		case len(c.integers) == 0:
			return false
		default:
			p.word, p.missing, c.integers = fetch.InRegister(c.integers[0]), nil, c.integers[1:]
		}
		at, filled = append(at, p), 8*offset+p.bits
		return c.floats >= 0
	})
	if !fits {
		return nil
	}
	return at
}

func hasLongArray(t dataType, depth int) bool {
	switch {
	case depth > 2*maxNesting:
		return true
	case t.isArray():
		return t.size() != 0 && (t.count() > 1 || hasLongArray(t.element().bare(), depth+1))
	}
	for field := range t.fields() {
		if hasLongArray(typeOf(field).bare(), depth+1) {
			return true
		}
	}
	return false
}

// goSequence recognises strings and slices.
func (f *Frame) goSequence(o instance, t dataType) (sequence, bool) {
	const goSlice, goString = 23, 24
	switch t.Attr(attrGoKind).Number {
	case goString:
		return f.pair(o, "str", "len", true)
	case goSlice:
		return f.pair(o, "array", "len", false)
	}
	return sequence{}, false
}

func (f *Frame) goAtEntry(v Variable) (instance, bool) {
	parameters, _ := f.goSignature()
	for _, slot := range parameters {
		if slot.entry == v.entry {
			return slot.instance, true
		}
	}
	return instance{}, false
}

// IsResult reports whether name is that of a result of the Go function entered.
func (f *Frame) IsResult(name string) bool {
	if f.point.Function == nil || debuginfo.LanguageOf(f.point.Function.Entry) != debuginfo.Go {
		return false
	}
	_, results := f.goSignature()
	return slices.ContainsFunc(results, func(slot goSlot) bool { return slot.name == name })
}

// goResult compiles a result by name, or $retval: the one result, or a struct of all.
func (f *Frame) goResult(wanted spec.Value) (Operand, error) {
	_, results := f.goSignature()
	name, steps := wanted.Identifier, wanted.Steps
	if name == "" {
		switch {
		case len(results) == 0:
			return Operand{Value: missing(fetch.Value{Name: wanted.Name}, returnsNothing)}, nil
		case len(results) == 1:
			return f.operand(results[0].instance, wanted)
		case len(steps) > 0:
			name, wanted.Steps = steps[0].Name, steps[1:]
		}
	}
	all := fetch.Value{Name: wanted.Name, Kind: fetch.Struct}
	var names []string
	for _, slot := range results {
		short := strings.TrimPrefix(slot.name, "~")
		if slot.name == name || short == name {
			return f.operand(slot.instance, wanted)
		}
		r := renderer{f, MaxLeaves / 2}
		all.Members, names = append(all.Members, r.render(short, slot.instance, 1)), append(names, short)
	}
	if len(steps) > 0 {
		return Operand{}, fmt.Errorf("%s: the function has several results, named %s",
			wanted.Text, strings.Join(names, ", "))
	}
	return Operand{Value: all}, nil
}
