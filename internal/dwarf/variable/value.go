package variable

import (
	"debug/dwarf"
	"fmt"

	"utrace/internal/fetch"
	"utrace/internal/reason"
	"utrace/internal/spec"
)

// How much of a struct or array is read.
const (
	MaxDepth    = 4
	MaxElements = 32
	MaxLeaves   = 128
	// stepsPerLeaf makes a member with a long way to it count as several.
	stepsPerLeaf = 12
)

var onlyDeclared = reason.IncompleteType.Because("its type is only declared")

// Operand is a compiled value, before any TYPE that the user gave.
type Operand struct {
	Value fetch.Value
	// Address is where it lies, or nil if it is not in memory as a whole.
	Address fetch.Expr
}

// Compile resolves a variable and its steps.
func (f *Frame) Compile(wanted spec.Value) (Operand, error) {
	o, steps, err := f.find(wanted)
	if err != nil {
		return Operand{}, err
	}
	wanted.Steps = steps
	return f.operand(o, wanted)
}

// Read compiles a whole variable into at most leaves values.
func (f *Frame) Read(v Variable, leaves int) fetch.Value {
	r := renderer{f, leaves}
	return r.render(v.Name, f.object(v), 0)
}

func (f *Frame) operand(o instance, wanted spec.Value) (Operand, error) {
	found, isGo, err := f.goOperand(o, wanted)
	if !isGo {
		o, err = f.follow(o, wanted.Steps)
	}
	if err != nil {
		return Operand{}, fmt.Errorf("%s: %w", wanted.Text, err)
	}
	if isGo {
		return found, nil
	}
	o = f.referent(o)
	r := renderer{f, MaxLeaves}
	result := Operand{Value: r.render(wanted.Name, o, 0)}
	if o.width == 0 {
		result.Address, _ = o.at.address(o.bare().size())
	}
	s, isSequence := f.sequence(o, o.bare())
	switch {
	case wanted.Type.Kind == spec.Natural && !o.Exists() && !o.isAddress:
		return result, fmt.Errorf("%s: the target of a void pointer needs a TYPE, as in %[1]s:u32", wanted.Text)
	case wanted.Type.Kind == spec.Natural || o.isAddress:
	case isSequence && wanted.Type == spec.Type{Kind: spec.String}:
		if size := f.complete(s.element.bare()).size(); size > 1 && s.missing == nil {
			s.length = s.length.Combine(fetch.Multiply, fetch.Constant(size))
		}
		result.Value = s.text(result.Value)
	case isSequence && wanted.Type.Length > 0 && s.missing == nil:
		result = Operand{Value: fetch.Value{Kind: fetch.Hex, Size: wordSize, Expr: s.start}}
	case result.Address != nil && result.Value.Unavailable.IsSet():
		result.Value = fetch.Value{Kind: fetch.Array} // only its type was the obstacle
	}
	return result, nil
}

// renderer turns an instance into a tree of values, while leaves last.
type renderer struct {
	*Frame
	leaves int
}

func (r *renderer) render(name string, o instance, depth int) fetch.Value {
	v := fetch.Value{Name: name, TypeName: o.name()}
	if shown, ok := r.goValue(v, o, depth); ok {
		return shown
	}
	if !o.isAddress {
		v.Format = fetch.GoFormat(v.TypeName)
	}
	if o.isAddress {
		v.TypeName = o.pointerName()
	}
	// A reference among members stays an address, as it may lead in circles.
	if t := o.bare(); depth == 0 || t.isReference() && !typeOf(t.Entry).bare().isRecord() {
		o = r.referent(o)
	}
	t := o.bare()
	if t.isRustTextReference() && !o.isAddress {
		o = r.through(o)
		t = o.bare()
	}
	s, isSequence := r.sequence(o, t)
	switch {
	case o.isAddress:
		v.Kind, v.Size = fetch.Hex, wordSize
		v = withExpr(pointing(v, t))(o.at.read(64))
	case isSequence && (s.isText || s.element.bare().isCharacter()):
		v = s.text(v)
	case isSequence:
		return r.slice(v, s, depth)
	case t.isArray() && t.element().bare().isCharacter() && o.at[0].bytes == nil && isInMemory(o, t):
		v.Kind, v.Size = fetch.String, int(max(0, t.count()))
		if v.Size == 1 && depth == 0 {
			v.Size = 0 // the old way to write a flexible member
		}
		v = withExpr(v)(o.at.address(t.count()))
	case t.isArray():
		return r.array(v, o, t, depth)
	case t.isRecord():
		if shown, ok := r.wrapper(v, o, r.complete(t), depth); ok {
			return shown
		}
		return r.record(v, o, r.complete(t), depth)
	default:
		v = scalar(v, o, t)
		if t.isPointer() {
			v = pointing(v, typeOf(t.Entry).bare())
		}
	}
	r.leaves -= 1 + (len(v.Expr)+len(v.Length))/stepsPerLeaf
	return v
}

// wrapper shows the records that a language or its library gives a meaning of
// their own, other than sequences.
func (r *renderer) wrapper(v fetch.Value, o instance, t dataType, depth int) (fetch.Value, bool) {
	if c, ok := r.choice(o, t); ok {
		return r.choose(v, c, depth), true
	}
	if _, ok := r.rustCounted(o, t); ok {
		return r.counted(v, o, depth), true
	}
	if number, ok := r.rustNonZero(o, t); ok {
		return r.renderAs(v, number, depth), true
	}
	if pointer, ok := r.cxxPointer(o, t); ok {
		return r.renderAs(v, pointer, depth), true
	}
	if n, ok := r.cxxNodes(o, t); ok {
		return r.linked(v, n, depth), true
	}
	return v, false
}

// pointing adds to a pointer what follows from the type of its target.
func pointing(v fetch.Value, target dataType) fetch.Value {
	if target.Tag() == dwarf.TagSubroutineType {
		v.Format = fetch.FunctionPointer
	} else if !target.Flag(dwarf.AttrDeclaration) {
		v.Stride = max(0, target.size())
	}
	if target.isClass() {
		v.Class = target.name()
	}
	return v
}

// renderAs shows a part in place of its wrapper, under the wrapper's name and type.
func (r *renderer) renderAs(wrapper fetch.Value, part instance, depth int) fetch.Value {
	shown := r.render(wrapper.Name, part, depth)
	shown.TypeName = wrapper.TypeName
	return shown
}

func isInMemory(o instance, t dataType) bool {
	_, err := o.at.address(t.count())
	return err == nil
}

// withExpr completes a leaf.
func withExpr(v fetch.Value) func(fetch.Expr, error) fetch.Value {
	return func(e fetch.Expr, err error) fetch.Value {
		if err == nil && (len(e) > maxTermSteps || !e.Fits()) {
			err = tooComplex
		}
		if err != nil {
			return missing(v, err)
		}
		v.Expr = e
		return v
	}
}

func missing(v fetch.Value, why error) fetch.Value {
	return fetch.Value{Name: v.Name, TypeName: v.TypeName, Size: wordSize, Unavailable: reason.BadDebugInfo.Of(why)}
}

func (s sequence) text(v fetch.Value) fetch.Value {
	v = fetch.Value{Name: v.Name, TypeName: v.TypeName, Kind: fetch.String, Length: s.length}
	if s.endsInNUL && s.element.bare().isCharacter() {
		v.Length = nil
	}
	return withExpr(v)(s.start, s.missing)
}

func scalar(v fetch.Value, o instance, t dataType) fetch.Value {
	size := t.size()
	v.Size = int(size)
	switch encoding := t.encoding(); {
	case size == 0 && t.HasName("()"):
		return fetch.Value{Name: v.Name, TypeName: v.TypeName, Kind: fetch.Struct}
	case o.at.whyMissing() != nil:
		return missing(v, o.at.whyMissing())
	case size > wordSize:
		return missing(v, tooWide)
	case size <= 0 || size&(size-1) != 0 || !t.isPlainNumber():
		return missing(v, reason.UnsupportedType.Because("its type is not supported"))
	case t.isPointer() && !t.isReference() && typeOf(t.Entry).bare().isCharacter():
		v.Kind, v.Size = fetch.String, 0
	case t.isPointer():
		v.Kind = fetch.Hex
	case encoding == encodingFloat:
		v.Kind = fetch.Float
	case encoding == encodingBool:
		v.Kind = fetch.Bool
	case !t.isSigned():
		v.Kind = fetch.Unsigned
	}
	if t.Tag() == dwarf.TagEnumerationType {
		v.Enumerators = enumerators(t)
	}
	if o.width == 0 || o.width > 8*size {
		return withExpr(v)(o.at.read(8 * size))
	}
	v.Bits = int(o.width)
	word, err := o.at.read(o.width)
	return withExpr(v)(extend(word, o.width, t.isSigned()), err)
}

func enumerators(t dataType) map[int64]string {
	names := map[int64]string{}
	unused := 64 - 8*t.size()
	for child := range t.Children() {
		number := int64(child.Attr(dwarf.AttrConstValue).Number) << unused >> unused
		if !t.isSigned() {
			number = int64(uint64(number) << unused >> unused)
		}
		if _, taken := names[number]; !taken && child.Tag() == dwarf.TagEnumerator {
			names[number] = child.Name()
		}
	}
	return names
}

func (r *renderer) record(v fetch.Value, o instance, t dataType, depth int) fetch.Value {
	var obstacle error
	switch {
	case o.at.whyMissing() != nil && t.size() != 0:
		obstacle = o.at.whyMissing()
	case t.Flag(dwarf.AttrDeclaration):
		obstacle = onlyDeclared
	}
	if obstacle != nil {
		r.leaves--
		return missing(v, obstacle)
	}
	v.Kind = fetch.Struct
	for _, member := range r.members(o, t, 0) {
		if !r.addMember(&v, member.name, member.instance, depth) {
			break
		}
	}
	return v
}

func (r *renderer) array(v fetch.Value, o instance, t dataType, depth int) fetch.Value {
	element := t.element()
	stride := r.complete(element.bare()).size()
	if obstacle := o.at.whyMissing(); obstacle != nil || stride < 0 {
		r.leaves--
		if obstacle == nil {
			obstacle = unknownStride
		}
		return missing(v, obstacle)
	}
	v.Kind, v.Cut = fetch.Array, t.count() < 0 || t.count() > MaxElements
	if t.count() >= 0 {
		v.Count = fetch.Constant(t.count())
	}
	for i := range min(t.count(), MaxElements) {
		if !r.addMember(&v, "", instance{dataType: element, at: o.at.from(8 * i * stride)}, depth) {
			break
		}
	}
	return v
}

func (r *renderer) slice(v fetch.Value, s sequence, depth int) fetch.Value {
	const elements = MaxElements / 2
	r.leaves--
	if s.missing != nil {
		return missing(v, s.missing)
	}
	v.Kind, v.Length = fetch.Array, s.length
	// The elements share the way to their start, and to their stride.
	for i, shared := range []*fetch.Expr{&s.start, &s.stride} {
		if local := depth + i*MaxDepth; len(*shared) > 1 && depth < MaxDepth {
			v.Let = append(v.Let, fetch.Binding{Local: local, Expr: *shared})
			r.leaves -= len(*shared) / stepsPerLeaf
			*shared = fetch.InLocal(local)
		}
	}
	r.leaves -= len(s.length) / stepsPerLeaf
	for i := range int64(elements) {
		if !r.addMember(&v, "", r.uncheckedElement(s, fetch.Constant(i)), depth) {
			break
		}
	}
	v.Cut = false // the length tells at run time
	return v
}

func (r *renderer) addMember(v *fetch.Value, name string, member instance, depth int) bool {
	if depth >= MaxDepth || r.leaves <= 0 {
		v.Cut = true
		return false
	}
	before := r.leaves
	v.Members = append(v.Members, r.render(name, member, depth+1))
	r.leaves = min(r.leaves, before-1) // also for a member without any
	return true
}
