package variable

import (
	"debug/dwarf"
	"slices"

	"utrace/internal/dwarf/debuginfo"
	"utrace/internal/dwarf/dwarfdata"
	"utrace/internal/fetch"
	"utrace/internal/reason"
)

var (
	unknownBounds  = reason.IncompleteType.Because("its bounds are not known")
	packedElements = reason.UnsupportedType.Because("its elements are packed into bits")
)

// dimension returns an array's nth range of indexes, or none. The last is the
// one whose elements lie side by side, which Fortran writes first.
func (t dataType) dimension(n int) dwarfdata.Entry {
	const columnMajor = 1
	var dimensions []dwarfdata.Entry
	for child := range t.Children() {
		if child.Tag() == dwarf.TagSubrangeType || child.Tag() == dwarf.TagEnumerationType {
			dimensions = append(dimensions, child)
		}
	}
	if n >= len(dimensions) {
		return dwarfdata.Entry{}
	}
	if t.Attr(dwarf.AttrOrdering).Number == columnMajor {
		slices.Reverse(dimensions)
	}
	return dimensions[n]
}

func (t dataType) element() dataType {
	if t.dimension(t.indexed + 1).Exists() {
		return dataType{t.Entry, t.indexed + 1}
	}
	return typeOf(t.Entry)
}

// count is an array's number of elements. It is -1 if that is unknown or varies,
// or if they do not simply lie in a row where the array is.
func (t dataType) count() int64 {
	dimension := t.dimension(t.indexed)
	count, lower := dimension.Inherited(dwarf.AttrCount), dimension.Inherited(dwarf.AttrLowerBound)
	n, known := int64(count.Number), count.IsConstant()
	if !count.Exists() {
		upper := dimension.Inherited(dwarf.AttrUpperBound)
		first, hasFirst := int64(lower.Number), lower.IsConstant()
		if !lower.Exists() {
			first, hasFirst = debuginfo.FirstIndex(t.Entry)
		}
		n, known = int64(upper.Number)-first+1, hasFirst && upper.IsConstant()
	}
	if !known || n < 0 || n > maxSize || t.isScattered() {
		return -1
	}
	return n
}

func (t dataType) isScattered() bool {
	return t.indexed == 0 && t.Attr(dwarf.AttrDataLocation).Exists() || t.stride().Exists() || t.isPacked()
}

// stride is the distance in bytes between elements, if the array states one.
func (t dataType) stride() dwarfdata.Value {
	own := t.dimension(t.indexed).Attr(dwarf.AttrStride)
	if own.Exists() || t.dimension(t.indexed+1).Exists() {
		return own
	}
	return t.Attr(dwarf.AttrStride)
}

func (t dataType) isPacked() bool {
	return t.Attr(dwarf.AttrStrideSize).Exists() || t.dimension(t.indexed).Attr(dwarf.AttrStrideSize).Exists()
}

// isVariable reports whether an array's shape takes work at run time.
func (t dataType) isVariable() bool {
	for range maxTypeDepth {
		if !t.isArray() {
			break
		}
		dimension := t.dimension(t.indexed)
		for _, attr := range []dwarf.Attr{dwarf.AttrCount, dwarf.AttrLowerBound, dwarf.AttrUpperBound} {
			if bound := dimension.Inherited(attr); bound.Exists() && !bound.IsConstant() {
				return true
			}
		}
		if t.isScattered() {
			return true
		}
		t = t.element().bare()
	}
	return false
}

// property evaluates an attribute of an array's type: a constant, a formula or
// a variable. A formula may refer to the array's descriptor.
func (f *Frame) property(v dwarfdata.Value, descriptor fetch.Expr) (fetch.Expr, error) {
	switch {
	case v.IsConstant():
		return fetch.Constant(int64(v.Number)), nil
	case !v.IsBlock():
		return f.integer(v.Entry())
	}
	return f.settled(wordSize, func(f *Frame) location {
		f.described = descriptor
		defer func() { f.described = nil }()
		word, err := f.compile(v.Unit(), v.Bytes).valueOf()
		return location{{word: word, missing: err}}
	}).read(64)
}

// variableArray reads a C array of variable length, or one that a descriptor
// describes, as in Fortran.
func (f *Frame) variableArray(o instance, t dataType) sequence {
	s := sequence{element: t.element(), descriptor: o.descriptor, endsInNUL: true}
	if t.isPacked() {
		return s.lacking(packedElements)
	}
	var err error
	if s.start, err = o.at.address(0); err != nil {
		return s.lacking(err)
	}
	if t.indexed == 0 {
		s.descriptor = s.start
	}
	if s.length, err = f.extent(t, s.descriptor); err != nil {
		return s.lacking(err)
	}
	if s.stride, err = f.strideOf(t, s.descriptor); err != nil || t.indexed > 0 {
		return s.lacking(err)
	}
	if data := t.Attr(dwarf.AttrDataLocation); data.Exists() {
		s.start, s.missing = f.property(data, s.descriptor)
	}
	for _, attr := range []dwarf.Attr{dwarf.AttrAllocated, dwarf.AttrAssociated} {
		if exists := t.Attr(attr); exists.Exists() && s.missing == nil {
			condition, err := f.property(exists, s.descriptor)
			s.length, s.missing = s.length.Provided(condition, fetch.Inconsistent), err
		}
	}
	return s
}

// extent is count at run time.
func (f *Frame) extent(t dataType, descriptor fetch.Expr) (fetch.Expr, error) {
	dimension := t.dimension(t.indexed)
	if count := dimension.Inherited(dwarf.AttrCount); count.Exists() {
		return f.property(count, descriptor)
	}
	lower, upper := dimension.Inherited(dwarf.AttrLowerBound), dimension.Inherited(dwarf.AttrUpperBound)
	first, hasFirst := debuginfo.FirstIndex(t.Entry)
	if !upper.Exists() || !lower.Exists() && !hasFirst {
		return nil, unknownBounds
	}
	last, err := f.property(upper, descriptor)
	if err != nil || !lower.Exists() && first == 0 {
		return plus(last, 1), err
	}
	extent := plus(last, 1-first)
	if lower.Exists() {
		var start fetch.Expr
		start, err = f.property(lower, descriptor)
		extent = plus(last, 1).Combine(fetch.Subtract, start)
	}
	// Any upper bound below the lower one makes an empty array.
	return fetch.Sharing(extent, func(extent fetch.Expr) fetch.Expr {
		return fetch.Choose(extent.Combine(fetch.LessSigned, fetch.Constant(0)), fetch.Constant(0), extent)
	}), err
}

// strideOf is the distance between an array's elements, or nil if that is their fixed size.
func (f *Frame) strideOf(t dataType, descriptor fetch.Expr) (fetch.Expr, error) {
	var product fetch.Expr
	times := func(factor fetch.Expr) fetch.Expr {
		if product == nil {
			return factor
		}
		return product.Combine(fetch.Multiply, factor)
	}
	for range maxNesting {
		if stride := t.stride(); stride.Exists() {
			distance, err := f.property(stride, descriptor)
			return times(distance), err
		}
		t = f.complete(t.element().bare())
		if !t.isVariable() {
			if product == nil {
				return nil, nil
			}
			if t.size() < 0 {
				break
			}
			return times(fetch.Constant(t.size())), nil
		}
		extent, err := f.extent(t, descriptor)
		if err != nil {
			return nil, err
		}
		product = times(extent)
	}
	return nil, unknownStride
}

// countedString reads a string whose type says how long it is, as in Fortran.
func (f *Frame) countedString(o instance, t dataType) sequence {
	s := sequence{isText: true}
	var err error
	if s.start, err = o.at.address(0); err != nil {
		return s.lacking(err)
	}
	switch length := t.Attr(dwarf.AttrStringLength); {
	case !length.Exists() && t.size() < 0:
		s.missing = unknownBounds
	case !length.Exists():
		s.length = fetch.Constant(t.size())
	case length.Entry().Exists():
		s.length, s.missing = f.integer(length.Entry())
	default:
		size := int64(wordSize)
		for _, attr := range []dwarf.Attr{dwarf.AttrByteSize, dwarf.AttrStringLengthByteSize} {
			if n := t.Attr(attr).Number; n > 0 && n <= wordSize {
				size = int64(n)
			}
		}
		s.length, s.missing = f.settled(size, func(f *Frame) location {
			if code, ok := f.expressionOf(t.Entry, dwarf.AttrStringLength); ok {
				return f.compile(t.Unit, code)
			}
			return nowhere(optimizedOut)
		}).read(8 * size)
		s.length = extend(s.length, 8*size, false)
	}
	return s
}
