package variable

import (
	"debug/dwarf"
	"slices"
	"strings"

	"utrace/internal/binary/symname"
	"utrace/internal/dwarf/debuginfo"
	"utrace/internal/dwarf/dwarfdata"
	"utrace/internal/fetch"
)

// The calling conventions of C on x86-64 and arm64 say where results are, which
// DWARF does not, and where parameters are before the prologue has stored them.

// class is how one word of an argument travels.
type class uint8

const (
	padding class = iota
	floating
	integer
)

// passing is how a type travels. With no words it goes on the stack.
type passing struct {
	words []class
	// byReference passes the address of a copy instead.
	byReference bool
	known       bool
	// scalars says which part of a Rust type each word holds.
	scalars []rustScalar
	// unverified is set if the compiler is of a release whose choice is not known for sure.
	unverified bool
}

// hasKnownConvention is false for other languages, and for compilers such as
// Zig's that call their language C.
func (f *Frame) hasKnownConvention() bool {
	function := f.point.Function
	producer := debuginfo.Producer(function.Entry.Unit)
	switch function.WrittenIn() {
	case debuginfo.C, debuginfo.CPlusPlus:
		return strings.HasPrefix(producer, "GNU ") || strings.Contains(producer, "clang ")
	case debuginfo.Rust:
		return f.rustRelease() > 0
	}
	return false
}

func (f *Frame) classify(t dataType, isResult bool) passing {
	if !f.hasKnownConvention() {
		return passing{}
	}
	if stdName(t) == "basic_string" {
		return passing{byReference: true, known: true}
	}
	t = f.complete(t)
	size := t.size()
	switch {
	case size < 0 || t.isVector():
		return passing{}
	case f.point.Function.WrittenIn() == debuginfo.Rust:
		return f.classifyRust(t, isResult)
	case isPinned(t, 0):
		return passing{byReference: true, known: true}
	case f.isARM:
		return classifyARM(t)
	case size > 2*wordSize:
		return passing{known: true}
	}
	words := make([]class, (size+wordSize-1)/wordSize)
	onStack := false
	known := t.eachScalar(func(part dataType, offset int64) bool {
		kind, partSize := integer, part.size()
		if part.encoding() == encodingFloat || part.encoding() == encodingComplex || part.isVector() {
			kind = floating
		}
		if partSize <= 0 || offset < 0 || offset+partSize > size {
			return false
		}
		onStack = onStack || offset%part.alignment() != 0 || part.Name() == "long double"
		for word := offset / wordSize; word*wordSize < offset+partSize; word++ {
			words[word] = max(words[word], kind)
		}
		return true
	})
	if onStack {
		words = nil
	}
	return passing{words: words, known: known}
}

func classifyARM(t dataType) passing {
	const mostFloats = 4
	size, floatSize := t.size(), int64(0)
	allFloats := t.eachScalar(func(part dataType, _ int64) bool {
		if floatSize == 0 {
			floatSize = part.alignment()
		}
		return (part.encoding() == encodingFloat || part.encoding() == encodingComplex) && part.alignment() == floatSize
	})
	switch {
	case allFloats && floatSize > 0 && size <= mostFloats*floatSize:
		return passing{words: slices.Repeat([]class{floating}, int(size/floatSize)), known: true}
	case size > 2*wordSize:
		return passing{byReference: true, known: true}
	}
	return passing{words: slices.Repeat([]class{integer}, int(size+wordSize-1)/wordSize), known: true}
}

// isPinned reports whether copying a C++ class takes more than copying its bytes.
func isPinned(t dataType, depth int) bool {
	const byReference, inClassDefault = 4, 1
	for ; t.isArray() && depth < maxTypeDepth; depth++ {
		t = t.element().bare()
	}
	if convention := t.Attr(dwarf.AttrCalling); convention.Exists() || !t.isRecord() || depth > 2*maxNesting {
		return convention.Number == byReference
	}
	for child := range t.Children() {
		switch {
		case child.Flag(dwarf.AttrVirtuality):
			return true
		case child.Tag() == dwarf.TagSubprogram && child.Attr(dwarf.AttrDefaulted).Number != inClassDefault &&
			!child.Flag(dwarf.AttrDeleted):
			if strings.HasPrefix(child.Name(), "~") || isCopyConstructor(child, t) {
				return true
			}
		}
	}
	for field := range t.fields() {
		if isPinned(typeOf(field).bare(), depth+1) {
			return true
		}
	}
	return false
}

func isCopyConstructor(method dwarfdata.Entry, t dataType) bool {
	className, _, _ := strings.Cut(t.Name(), "<")
	parameters := variablesOf(method)
	if method.Name() != className || len(parameters) != 2 {
		return false
	}
	source := typeOf(parameters[1]).bare()
	return source.isReference() && typeOf(source.Entry).bare().Name() == t.Name()
}

// followsConvention is false where the compiler may have changed the signature.
func (f *Frame) followsConvention() bool {
	const normal = 1
	function := f.point.Function
	if convention := function.Entry.Inherited(dwarf.AttrCalling); convention.Exists() && convention.Number != normal {
		return false
	}
	return function.Piece() == symname.Whole
}

// caller hands out registers and stack slots to arguments in order.
type caller struct {
	*Frame
	integers []int
	floats   int
	stack    int64
}

func (c *caller) pass(t dataType, how passing) location {
	if how.byReference {
		address, err := c.pass(dataType{}, passing{words: []class{integer}}).read(64)
		return location{{address: address, missing: err}}
	}
	if how.scalars != nil {
		var slots location
		for _, word := range how.words {
			slots = append(slots, c.pass(dataType{}, passing{words: []class{word}})...)
		}
		return spread(how.scalars, slots)
	}
	alignment, size := int64(wordSize), int64(wordSize)
	if t.Exists() {
		alignment, size = max(wordSize, t.alignment()), t.size()
	}
	if c.isARM && alignment > wordSize && count(how.words, integer) > 0 {
		c.integers = c.integers[len(c.integers)%2:]
	}
	if how.words != nil && count(how.words, integer) <= len(c.integers) && count(how.words, floating) <= c.floats {
		return c.inRegisters(how.words)
	}
	// On arm64, once an argument finds no room, later ones of its kind do not either.
	if c.isARM && count(how.words, integer) > 0 {
		c.integers = nil
	} else if c.isARM {
		c.floats = 0
	}
	offset := alignUp(c.stack, alignment)
	c.stack = offset + alignUp(size, wordSize)
	return inMemory(fetch.InRegister(c.abi.StackPointer).Plus(c.abi.ReturnAddressSize + offset))
}

func (c *caller) inRegisters(words []class) location {
	var at location
	for _, word := range words {
		p := piece{bits: 64, missing: optimizedOut}
		switch word {
		case integer:
			p.word, p.missing, c.integers = fetch.InRegister(c.integers[0]), nil, c.integers[1:]
		case floating:
			p.missing = inVectorRegister
			c.floats--
		}
		at = append(at, p)
	}
	if at == nil {
		return nowhere(optimizedOut)
	}
	return at
}

func count(words []class, kind class) (n int) {
	for _, word := range words {
		if word == kind {
			n++
		}
	}
	return n
}

func alignUp(n, alignment int64) int64 { return (n + alignment - 1) / alignment * alignment }

// returnsInMemory reports whether the caller provides room for the result.
func returnsInMemory(t dataType, how passing) bool {
	onStack := how.words == nil && t.isRecord() && (t.size() > 2*wordSize || t.alignment() <= wordSize)
	return t.Exists() && (how.byReference || onStack)
}

// passedByConvention says where a parameter is at the function's first instruction.
func (f *Frame) passedByConvention(parameter dwarfdata.Entry) (location, bool) {
	const floatRegisters = 8
	function := f.point.Function.Entry
	// Rust's closures and coroutines take what they captured, and list no parameter for it.
	if strings.HasPrefix(function.Name(), "{") {
		return nil, false
	}
	c := caller{Frame: f, integers: f.abi.Arguments, floats: floatRegisters}
	if result := typeOf(function).bare(); result.Exists() && !f.isARM {
		how := f.classify(result, true)
		if !how.known || how.unverified {
			return nil, false
		}
		if returnsInMemory(result, how) {
			c.integers = c.integers[1:]
		}
	}
	// A copy that lists fewer parameters than were declared shows no positions.
	parameters := slices.DeleteFunc(declaredIn(function), func(e dwarfdata.Entry) bool {
		return e.Tag() != dwarf.TagFormalParameter || e.Name() == "__in_chrg" ||
			e.Name() == "__vtt_parm" && !isDefined(e)
	})
	for _, e := range parameters {
		t := f.complete(typeOf(e).bare())
		how := f.classify(t, false)
		if !how.known || how.unverified {
			break
		}
		// clang marks a function whose parameters it drops, but passes junk for unused ones.
		if at := c.pass(t, how); e == parameter {
			return at, f.followsConvention() && isDefined(e)
		}
	}
	return nil, false
}
