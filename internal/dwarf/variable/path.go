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
			if member, ok := f.findMember(f.through(f.object(v)), name, 0); ok {
				return member, steps, nil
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

func (f *Frame) noVariable(name string) error {
	var locals []string
	for _, v := range f.Locals() {
		locals = append(locals, v.Name)
	}
	all := slices.Clone(locals)
	for _, v := range f.Globals() {
		all = append(all, v.Name)
	}
	message := fmt.Sprintf("no variable %s is in scope", name)
	if near := suggest.Near(name, slices.Values(all)); len(near) > 0 {
		message += "; did you mean " + near[0] + "?"
	}
	if len(locals) == 0 {
		return errors.New(message + "\nThere are no parameters or locals here")
	}
	return errors.New(message + "\nIn scope: " + strings.Join(locals, ", "))
}

// follow applies steps. Its errors are mistakes in them; a part that cannot be
// read has a location that says why.
func (f *Frame) follow(o instance, steps []spec.Step) (instance, error) {
	for _, step := range steps {
		var err error
		switch o = f.referent(o); step.Kind {
		case spec.Member, spec.Arrow:
			o, err = f.member(f.through(o), step.Name)
		case spec.Index:
			o, err = f.index(o, step.Number)
		case spec.AddressOf:
			o, err = addressOf(o)
		default:
			o, err = f.index(o, 0)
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

func (f *Frame) index(o instance, n int64) (instance, error) {
	t := f.complete(o.bare())
	if s, ok := f.sequence(o, t); ok && !o.isAddress {
		return f.elementOf(s, n), nil
	}
	element := typeOf(t.Entry)
	switch {
	case o.isAddress:
		element = o.dataType
	case t.isArray():
		element = t.element()
		if count := t.count(); count > 1 && (n < 0 || n >= count) {
			return o, fmt.Errorf("index %d is outside %s", n, o.name())
		}
	case !t.isPointer():
		return o, fmt.Errorf("%s is neither a pointer nor an array", o.name())
	}
	stride := f.complete(element.bare()).size()
	switch {
	case n != 0 && (stride < 0 || stride > maxSize>>16):
		return o, fmt.Errorf("the size of %s is not known", element.name())
	case t.isArray() && !o.isAddress:
		return instance{dataType: element, at: o.at.from(8 * n * stride)}, nil
	}
	return f.target(o, t, n*stride), nil
}

func (f *Frame) member(o instance, name string) (instance, error) {
	t := f.complete(o.bare())
	switch {
	case !t.isRecord():
		return o, fmt.Errorf("%s has no members", o.name())
	case t.Flag(dwarf.AttrDeclaration):
		return o, fmt.Errorf("the debug info has no single definition of %s", t.name())
	}
	if member, ok := f.findMember(o, name, 0); ok {
		return member, nil
	}
	var names []string
	for _, member := range f.members(o, t, 0) {
		names = append(names, member.name)
	}
	return o, fmt.Errorf("%s has no member %s; its members are %s", t.name(), name, strings.Join(names, ", "))
}

// findMember looks in o itself before its bases and its unnamed or embedded members.
func (f *Frame) findMember(o instance, name string, depth int) (instance, bool) {
	const attrGoEmbedded dwarf.Attr = 0x2903
	t := f.complete(o.bare())
	if !t.isRecord() || depth > maxNesting {
		return o, false
	}
	for child := range t.Children() {
		// gcc names what a lambda captures with two underscores.
		named := child.Name() == name || t.Name() == "" && child.Name() == "__"+name
		switch {
		case !named || child.Tag() != dwarf.TagMember && child.Tag() != dwarf.TagVariable:
		case child.Flag(dwarf.AttrDeclaration):
			return f.object(Variable{entry: f.definitionOf(child), isGlobal: true}), true
		default:
			return f.field(o, child), true
		}
	}
	for field := range t.fields() {
		if field.Name() == "" || field.Flag(attrGoEmbedded) {
			if member, ok := f.findMember(f.through(f.field(o, field)), name, depth+1); ok {
				return member, true
			}
		}
	}
	return o, false
}

func (f *Frame) field(o instance, field dwarfdata.Entry) instance {
	offset, width := fieldBits(field)
	member := instance{dataType: typeOf(field), at: o.at, width: width}
	// A virtual base lies wherever the object's table says.
	if computed := field.Attr(dwarf.AttrDataMemberLoc); computed.IsBlock() {
		address, err := o.at.address(0)
		if err != nil {
			member.at = nowhere(err)
			return member
		}
		member.at = f.compile(field.Unit, computed.Bytes, term{expr: address})
	}
	member.at = member.at.from(offset)
	return member
}

type namedInstance struct {
	name string
	instance
}

// members lists a record's own members with those of its unnamed parts. A base
// class is a member with the name of its type.
func (f *Frame) members(o instance, t dataType, depth int) []namedInstance {
	var members []namedInstance
	for field := range t.fields() {
		member := f.field(o, field)
		switch inner := member.bare(); {
		case len(members) > fetch.MaxLeaves:
			return members
		case field.Flag(dwarf.AttrArtificial):
		case field.Tag() == dwarf.TagInheritance:
			members = append(members, namedInstance{inner.Name(), member})
		case field.Name() != "":
			members = append(members, namedInstance{field.Name(), member})
		case inner.isRecord() && depth < maxNesting:
			members = append(members, f.members(member, inner, depth+1)...)
		}
	}
	return members
}
