package variable

import (
	"cmp"
	"errors"
	"slices"

	"utrace/internal/dwarf/dwarfdata"
	"utrace/internal/fetch"
	"utrace/internal/reason"
)

// Reasons why a value that was rightly asked for cannot be read.
var (
	optimizedOut     = reason.OptimizedOut.Because("optimized out")
	inVectorRegister = reason.VectorRegister.Because("in a vector or floating-point register")
	frameNotReady    = reason.NotSetYet.Because("the function's frame is not set up here")
	notInMemory      = reason.NotInMemory.Because("not in memory here, so it has no address")
	NotSetYet        = reason.NotSetYet.Because("not set yet at the function's entry")
	damaged          = reason.BadDebugInfo.Because("its debug info is damaged")
)

// piece is where some bits of a variable are. One of its sources is set.
type piece struct {
	// bits is 0 for a piece that holds all the rest.
	bits int64
	// skip is the number of bits of the source that come before the piece.
	skip int64

	address, word fetch.Expr
	bytes         []byte
	// pointee is what a pointer that was optimised away would point into.
	pointee       dwarfdata.Entry
	pointeeOffset int64
	missing       error
}

// location is the pieces of a variable, in order.
type location []piece

func inMemory(address fetch.Expr) location { return location{{address: address}} }

func inWord(word fetch.Expr) location { return location{{word: word}} }

func nowhere(why error) location { return location{{missing: why}} }

// from drops the first offset bits. In memory, offset may be negative.
func (l location) from(offset int64) location {
	for len(l) > 0 && l[0].bits != 0 && offset >= l[0].bits {
		offset, l = offset-l[0].bits, l[1:]
	}
	if len(l) == 0 || offset < 0 && (l[0].address == nil || l[0].bits != 0) {
		return nowhere(optimizedOut)
	}
	l = slices.Clone(l)
	l[0].skip += offset
	if l[0].bits != 0 {
		l[0].bits -= offset
	}
	return l
}

// address is where size bytes lie in a row.
func (l location) address(size int64) (fetch.Expr, error) {
	switch first := l[0]; {
	case first.missing != nil:
		return nil, first.missing
	case first.address == nil || first.skip%8 != 0 || first.bits != 0 && first.bits < 8*size:
		return nil, notInMemory
	default:
		return plus(first.address, first.skip/8), nil
	}
}

// read yields up to 64 bits. Those above width may hold anything.
func (l location) read(width int64) (fetch.Expr, error) {
	var word fetch.Expr
	for done := int64(0); done < width; l = l[1:] {
		if len(l) == 0 {
			return nil, optimizedOut
		}
		bits := width - done
		if l[0].bits != 0 {
			bits = min(bits, l[0].bits)
		}
		part, err := l[0].read(bits)
		if err != nil {
			return nil, err
		}
		if done+bits < width {
			part = part.Then(fetch.ZeroExtend, bits)
		}
		if done > 0 {
			part = word.Combine(fetch.Or, part.Combine(fetch.ShiftLeft, fetch.Constant(done)))
		}
		word, done = part, done+bits
	}
	return word, nil
}

func (p piece) read(bits int64) (fetch.Expr, error) {
	switch {
	case p.missing != nil:
		return nil, p.missing
	case p.pointee.Exists():
		return nil, reason.OptimizedOut.Because("the pointer is optimized out, but * and -> reach its target")
	case p.address != nil:
		address, shift := plus(p.address, p.skip>>3), p.skip&7
		word := shiftRight(address.Deref(int(min(wordSize, (shift+bits+7)/8))), shift)
		if shift+bits > 64 {
			ninth := plus(address, wordSize).Deref(1)
			word = word.Combine(fetch.Or, ninth.Combine(fetch.ShiftLeft, fetch.Constant(64-shift)))
		}
		return word, nil
	case p.word != nil && p.skip+bits <= 64:
		return shiftRight(p.word, p.skip), nil
	case p.word == nil && p.skip+bits <= 8*int64(len(p.bytes)):
		var word int64
		for i := range bits {
			word |= int64(p.bytes[(p.skip+i)/8]>>((p.skip+i)%8)&1) << i
		}
		return fetch.Constant(word), nil
	}
	return nil, optimizedOut
}

// provided makes every piece unavailable, for that reason, at a hit where condition is 0.
func (l location) provided(condition fetch.Expr, why int64) location {
	l = slices.Clone(l)
	for i := range l {
		switch p := &l[i]; {
		case p.missing != nil:
		case p.address != nil:
			p.address = p.address.Provided(condition, why)
		case p.word != nil:
			p.word = p.word.Provided(condition, why)
		default:
			bits := min(64, cmp.Or(p.bits, 8*int64(len(p.bytes))-p.skip))
			word, err := p.read(bits)
			*p = piece{bits: p.bits, word: word.Provided(condition, why), missing: err}
		}
	}
	return l
}

// whyMissing returns the reason if no piece at all can be read.
func (l location) whyMissing() error {
	why := l[0].missing
	for _, p := range l {
		if p.missing == nil {
			return nil
		}
		if errors.Is(why, optimizedOut) {
			why = p.missing
		}
	}
	return why
}

func shiftRight(e fetch.Expr, bits int64) fetch.Expr {
	if bits == 0 {
		return e
	}
	return e.Combine(fetch.ShiftRight, fetch.Constant(bits))
}

// plus folds n into a constant that e ends with.
func plus(e fetch.Expr, n int64) fetch.Expr {
	if len(e) == 1 && (e[0].Op == fetch.Const || e[0].Op == fetch.Address) {
		return fetch.Expr{{Op: e[0].Op, Arg: e[0].Arg + n}}
	}
	base, offset := splitOffset(e)
	return base.Plus(offset + n)
}

func extend(e fetch.Expr, bits int64, signed bool) fetch.Expr {
	switch {
	case bits >= 64:
		return e
	case signed:
		return e.Then(fetch.SignExtend, bits)
	}
	return e.Then(fetch.ZeroExtend, bits)
}

// choose is a where condition is not 0, else b.
func choose(condition, a, b fetch.Expr) fetch.Expr {
	return slices.Concat(a, b, condition).Then(fetch.Select, 0)
}

// splitOffset parts e from a constant that it ends by adding.
func splitOffset(e fetch.Expr) (base fetch.Expr, offset int64) {
	if last := len(e) - 1; last >= 2 && e[last].Op == fetch.Add && e[last-1].Op == fetch.Const {
		return e[:last-1], e[last-1].Arg
	}
	return e, 0
}
