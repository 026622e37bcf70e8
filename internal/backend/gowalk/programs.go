package gowalk

import (
	"math/bits"
	"reflect"
	"slices"

	"utrace/internal/fetch"
)

// Programs holds the ops of one run. The zero value is not ready for use.
type Programs struct {
	Ops []Op

	stringLength int
	values       map[*fetch.GoType]uint32
	// unlinked holds the calls whose Target is yet to be compiled.
	unlinked []unlinkedCall
	tables   map[*fetch.GoProgram]typeTable
	walks    map[walkKey]*Walk
	texts    map[string]uint32
}

type unlinkedCall struct {
	op     uint32
	callee *fetch.GoType
}

// New returns programs that read up to stringLength bytes of each string.
func New(stringLength int) *Programs {
	return &Programs{
		Ops:          []Op{{}}, // Index 0 stands for none.
		stringLength: stringLength,
		values:       map[*fetch.GoType]uint32{},
		tables:       map[*fetch.GoProgram]typeTable{},
		walks:        map[walkKey]*Walk{},
		texts:        map[string]uint32{},
	}
}

func (p *Programs) here() uint32 { return uint32(len(p.Ops)) }

func (p *Programs) emit(op Op) uint32 {
	p.Ops = append(p.Ops, op)
	return p.here() - 1
}

// land makes jumps lead to the next op.
func (p *Programs) land(jumps ...uint32) {
	for _, jump := range jumps {
		p.Ops[jump].Target = p.here()
	}
}

func (p *Programs) call(op Op, callee *fetch.GoType) {
	p.unlinked = append(p.unlinked, unlinkedCall{p.emit(op), callee})
}

// link compiles the types that calls lead to, each once.
func (p *Programs) link() {
	for len(p.unlinked) > 0 {
		call := p.unlinked[len(p.unlinked)-1]
		p.unlinked = p.unlinked[:len(p.unlinked)-1]
		program, known := p.values[call.callee]
		if !known {
			program = p.here()
			p.values[call.callee] = program
			p.value(call.callee)
			p.emit(Op{Code: Return})
		}
		p.Ops[call.op].Target = program
	}
}

// hasProgram tells the types that are read by a call from those that are read in place.
func hasProgram(t *fetch.GoType) bool {
	return t.Kind == reflect.Struct || t.Kind == reflect.Array || t.Kind == reflect.Slice || t.Map != nil
}

// value writes the ops that read a whole value of type t.
func (p *Programs) value(t *fetch.GoType) {
	switch {
	case t.Kind == reflect.Struct:
		for _, field := range t.Fields {
			if hasProgram(field.Type) {
				p.call(Op{Code: CallField, Offset: uint32(field.Offset)}, field.Type)
			} else {
				p.leaf(field.Type, uint32(field.Offset))
			}
		}
	case t.Kind == reflect.Array:
		p.elements(Op{Code: OpenArray, Size: MaxElements, Arg: t.Length}, t.Elem)
	case t.Kind == reflect.Slice:
		p.elements(Op{Code: OpenSlice, Size: MaxElements}, t.Elem)
	case t.Map != nil:
		p.entries(t)
	default:
		p.leaf(t, 0)
	}
}

func (p *Programs) leaf(t *fetch.GoType, offset uint32) {
	switch t.Kind {
	case reflect.Invalid:
	case reflect.String:
		p.emit(Op{Code: PutString, Offset: offset, Size: uint32(p.stringLength)})
	case reflect.Interface:
		p.emit(Op{Code: OpenInterface, Offset: offset, Size: firstWordOf(t)})
		noValue := p.emit(Op{Code: PutType})
		p.emit(Op{Code: CallValue})
		p.land(noValue)
	case reflect.Complex64, reflect.Complex128:
		half := uint32(t.Size / 2)
		p.emit(Op{Code: PutScalar, Offset: offset, Size: half})
		p.emit(Op{Code: PutScalar, Offset: offset + half, Size: half})
	default:
		p.emit(Op{Code: PutScalar, Offset: offset, Size: uint32(t.Size)})
	}
}

func firstWordOf(t *fetch.GoType) uint32 {
	if t.HasMethods {
		return firstIsItab
	}
	return firstIsType
}

func (p *Programs) elements(open Op, element *fetch.GoType) {
	p.emit(open)
	none := p.emit(Op{Code: PutCount})
	next := p.emit(Op{Code: NextElement, Arg: element.Size})
	p.call(Op{Code: CallPart}, element)
	p.emit(Op{Code: Jump, Target: next})
	p.land(none, next)
}

// typeTable is a hash table among the ops. Each bucket's Target is the first of
// its types, whose Arg is the address, Size the number, and Target and Offset the
// programs for the value and the text.
type typeTable struct{ start, mask uint32 }

func (t typeTable) bucket(address uint64) uint32 {
	return uint32(address*0x9e3779b97f4a7c15>>32) & t.mask
}

// sizes gives nil if a bucket would be too full.
func (t typeTable) sizes(types []*fetch.GoType) []uint32 {
	sizes := make([]uint32, t.mask+1)
	for _, each := range types {
		sizes[t.bucket(each.Address)]++
	}
	if slices.Max(sizes) > typesPerBucket {
		return nil
	}
	return sizes
}

func (p *Programs) table(program *fetch.GoProgram) typeTable {
	if table, known := p.tables[program]; known {
		return table
	}
	table := typeTable{start: p.here(), mask: 1<<bits.Len(uint(len(program.Types))) - 1}
	sizes := table.sizes(program.Types)
	for sizes == nil {
		table.mask = 2*table.mask + 1
		sizes = table.sizes(program.Types)
	}
	const opsPerType = 8 // about
	p.Ops = slices.Grow(p.Ops, opsPerType*len(program.Types))
	end := p.here() + uint32(len(sizes))
	for _, size := range sizes {
		end += size
		p.emit(Op{Target: end})
	}
	p.Ops = append(p.Ops, make([]Op, len(program.Types))...)
	for number, t := range program.Types {
		bucket := table.start + table.bucket(t.Address)
		p.Ops[bucket].Target-- // Each fills from its end.
		at, text := p.Ops[bucket].Target, p.text(t)
		p.Ops[at] = Op{Code: flagsOf(t), Offset: text, Size: uint32(number), Arg: t.Address}
		p.unlinked = append(p.unlinked, unlinkedCall{at, shownFor(t)})
	}
	p.tables[program] = table
	return table
}

// shownFor is the type that is read where an interface holds t. Like %v, it follows a pointer.
func shownFor(t *fetch.GoType) *fetch.GoType {
	if t.Kind == reflect.Pointer {
		return t.Elem
	}
	return t
}

func flagsOf(t *fetch.GoType) (flags Code) {
	switch {
	case t.Kind == reflect.Pointer:
		flags = typePointer
	case t.Direct:
		flags = typeHeld
	}
	if t.IsError {
		flags |= typeError
	}
	return flags
}
