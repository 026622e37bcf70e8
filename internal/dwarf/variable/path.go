package variable

import (
	"debug/dwarf"
	"errors"
	"fmt"
	"slices"
	"strings"

	"utrace/internal/dwarf/debuginfo"
	"utrace/internal/dwarf/dwarfdata"
	"utrace/internal/fetch"
	"utrace/internal/spec"
	"utrace/internal/spec/suggest"
)

// instance is a variable, or a part of one, or what one points to.
type instance struct {
	dataType
	at location
	// width is that of a bit-field, else 0.
	width int64
	// isAddress makes it a pointer to dataType, as & yields.
	isAddress bool
	// descriptor is set in a part of an array; see sequence.
	descriptor fetch.Expr
}

// find resolves the name that a value starts with, and returns the steps left.
func (f *Frame) find(wanted spec.Value) (instance, []spec.Step, error) {
	name, steps := wanted.Identifier, wanted.Steps
	for _, v := range f.inScope() {
		if v.Name == name {
			return f.object(v), steps, nil
		}
	}
	for _, v := range f.inScope() {
		if v.Name == "this" || v.Name == "__closure" {
			if member, found, err := f.findMember(f.through(f.object(v)), name); found || err != nil {
				return member, steps, err
			}
		}
	}
	global := name
	if f.point.Function != nil && debuginfo.LanguageOf(f.point.Function.Entry) == debuginfo.Go {
		global = f.point.Function.Entry.Unit.Root().Name() + "." + name
	}
	v, found, err := f.global(global)
	// Go writes a global as package.name.
	if !found && err == nil && len(steps) > 0 && steps[0].Kind == spec.Member {
		v, found, err = f.global(name + "." + steps[0].Name)
		steps = steps[1:]
	}
	switch {
	case err != nil:
		return instance{}, nil, err
	case !found:
		return instance{}, nil, f.noVariable(name)
	}
	return f.object(v), steps, nil
}

var errNoVariable = errors.New("no variable")

func (f *Frame) noVariable(name string) error {
	var locals []string
	for _, v := range f.Locals() {
		locals = append(locals, v.Name)
	}
	all := slices.Clone(locals)
	for _, v := range f.Globals() {
		all = append(all, v.Name)
	}
	message := fmt.Sprintf("%s is in scope", name)
	if near := suggest.Near(name, slices.Values(all)); len(near) > 0 {
		message += "; did you mean " + near[0] + "?"
	}
	if len(locals) == 0 {
		return fmt.Errorf("%w %s\nThere are no parameters or locals here", errNoVariable, message)
	}
	return fmt.Errorf("%w %s\nIn scope: %s", errNoVariable, message, strings.Join(locals, ", "))
}

// follow applies steps. Its errors are mistakes in them; a part that cannot be
// read has a location that says why.
func (f *Frame) follow(o instance, steps []spec.Step) (instance, error) {
	for _, step := range steps {
		var err error
		o = f.referent(o)
		switch step.Kind {
		case spec.Member, spec.Arrow:
			o, err = f.member(o, step)
		case spec.Index:
			o, err = f.index(o, step)
		case spec.Assert, spec.Key:
			err = fmt.Errorf("%s is no Go interface or map", o.name())
		case spec.AddressOf:
			o, err = addressOf(o)
		default:
			o, err = f.index(o, spec.Step{})
		}
		if err != nil {
			return o, err
		}
	}
	return o, nil
}

// referent reads through a C++ reference.
func (f *Frame) referent(o instance) instance {
	if t := o.bare(); t.isReference() && !o.isAddress {
		return f.target(o, t, 0)
	}
	return o
}

// through reads through a pointer, so that . and -> both work, as in gdb.
func (f *Frame) through(o instance) instance {
	if t := o.bare(); o.isAddress || t.isPointer() {
		return f.target(o, t, 0)
	}
	return o
}

// target is what lies offset bytes past where o, a pointer of type t, points.
func (f *Frame) target(o instance, t dataType, offset int64) instance {
	target := instance{dataType: typeOf(t.Entry)}
	if o.isAddress {
		target.dataType = o.dataType
	}
	if first := o.at[0]; first.pointee.Exists() && first.skip == 0 {
		target.at = f.locatePointee(first.pointee).from(8 * (first.pointeeOffset + offset))
	} else if address, err := o.at.read(64); err != nil {
		target.at = nowhere(err)
	} else {
		target.at = inMemory(plus(address, offset))
	}
	return target
}

// locatePointee finds, for a variable's abstract entry, that of a copy in progress.
func (f *Frame) locatePointee(e dwarfdata.Entry) location {
	for scope := f.point.Function; scope != nil && !isDefined(e); scope = scope.Parent {
		for _, own := range variablesOf(scope.Entry) {
			if own.Origin() == e {
				return f.locate(own)
			}
		}
	}
	return f.locate(e)
}

func addressOf(o instance) (instance, error) {
	if o.width != 0 || o.isAddress {
		return o, errors.New("a bit-field or an address has no address")
	}
	address, err := o.at.address(0)
	o.at, o.isAddress = location{{word: address, missing: err}}, true
	return o, nil
}

// index applies [N], and with the zero Step, *.
func (f *Frame) index(o instance, step spec.Step) (instance, error) {
	index := fetch.Constant(step.Number)
	if subscript := step.Subscript; subscript != nil {
		if !subscript.IsScalar() {
			return o, fmt.Errorf("an index into %s must be an integer", o.name())
		}
		index = subscript.Expr
		if subscript.Unavailable.IsSet() {
			element, err := f.index(o, spec.Step{})
			element.at = nowhere(subscript.Unavailable)
			return element, err
		}
	}
	t := f.complete(o.bare())
	if !o.isAddress {
		if s, ok := f.sequence(o, t); ok {
			return f.elementOf(s, index), nil
		}
		if c, ok := f.choice(o, t); ok && !c.isOptional && step.Kind == spec.Index && step.Subscript == nil {
			return c.byIndex(step.Number)
		}
		if inner, ok := f.held(o); ok && (step.Kind != spec.Index || inner.isAddress) {
			if !inner.isAddress {
				return inner, nil
			}
			o = inner
		}
	}
	return f.indexPlain(o, t, index)
}

// indexPlain indexes a pointer, or an array of fixed size.
func (f *Frame) indexPlain(o instance, t dataType, index fetch.Expr) (instance, error) {
	n, isConstant := index[0].Arg, len(index) == 1 && index[0].Op == fetch.Const
	var first instance
	switch {
	case o.isAddress || t.isPointer():
		first = f.target(o, t, 0)
	case !t.isArray():
		return o, fmt.Errorf("%s is neither a pointer nor an array", o.name())
	case isConstant && t.count() > 1 && (n < 0 || n >= t.count()):
		return o, fmt.Errorf("index %d is outside %s", n, o.name())
	default:
		first = instance{dataType: t.element(), at: o.at, descriptor: o.descriptor}
	}
	stride := f.complete(first.bare()).size()
	switch {
	case isConstant && n == 0:
		return first, nil
	case stride < 0 || stride > maxSize>>16:
		return o, fmt.Errorf("the size of %s is not known", first.name())
	case isConstant && (o.isAddress || t.isPointer()):
		return f.target(o, t, n*stride), nil
	case isConstant:
		first.at = first.at.from(8 * n * stride)
		return first, nil
	}
	start, err := first.at.address(0)
	if !o.isAddress && t.isArray() && t.count() > 1 {
		start, err = first.at.address(t.size())
		start = start.Provided(index.Combine(fetch.LessUnsigned, fetch.Constant(t.count())), fetch.OutOfRange)
	}
	first.at = location{{address: advance(start, index, stride), missing: err}}
	return first, nil
}

// member applies . or ->, which both go through pointers, smart ones too, and
// through optional values. Where a wrapper and what it holds both have the
// name, . means the wrapper's and -> the other.
func (f *Frame) member(o instance, step spec.Step) (instance, error) {
	layers := []instance{f.through(o)}
	for len(layers) < maxNesting {
		last := layers[len(layers)-1]
		if inner, ok := f.held(last); ok {
			layers = append(layers, f.through(inner))
		} else if last.bare().isPointer() && debuginfo.LanguageOf(last.Entry) == debuginfo.Rust {
			layers = append(layers, f.through(last))
		} else {
			break
		}
	}
	outermost, innermost := layers[0], layers[len(layers)-1]
	if step.Kind == spec.Arrow && !o.bare().isPointer() {
		slices.Reverse(layers)
	}
	for _, layer := range layers {
		if c, ok := f.choice(layer, f.complete(layer.bare())); ok && c.has(step.Name) {
			return c.byName(step.Name)
		}
		if member, found, err := f.findMember(layer, step.Name); found || err != nil {
			return member, err
		}
	}
	if count, ok := f.rustCount(outermost, step.Name); ok {
		return count, nil
	}
	return o, f.noMember(innermost, step.Name)
}

func (f *Frame) noMember(o instance, name string) error {
	t := f.complete(o.bare())
	if c, ok := f.choice(o, t); ok {
		return fmt.Errorf("%s has no variant %s; its variants are %s", t.name(), name, strings.Join(c.names(), ", "))
	}
	switch {
	case !t.isRecord():
		return fmt.Errorf("%s has no members", o.name())
	case t.Flag(dwarf.AttrDeclaration):
		return fmt.Errorf("the debug info has no single definition of %s", t.name())
	}
	var names []string
	for _, member := range f.members(o, t, 0) {
		names = append(names, member.name)
	}
	return fmt.Errorf("%s has no member %s; its members are %s", t.name(), name, strings.Join(names, ", "))
}
