package uprobe

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"utrace/internal/fetch"
)

// condition decides this site's comparisons, then judges the whole condition on
// them and on those decided earlier.
func (a *assembler) condition(root *fetch.Condition) {
	negated := map[int]bool{}
	verdict := verdictSteps(root, false, negated)
	for _, c := range a.site.Comparisons {
		if c.Value.Unavailable.IsSet() {
			continue
		}
		negate := negated[c.Index]
		if c.Relation == fetch.IsNot {
			c.Relation, negate = fetch.Is, !negate
		}
		switch {
		case c.Value.Kind == fetch.Struct:
			a.compareTexts(a.fieldOf(c.Value.Members[0]), a.fieldOf(c.Value.Members[1]))
		case c.Relation == fetch.Fits:
			a.match(c.Pieces, a.fieldOf(c.Value))
		case c.Value.Kind == fetch.Float:
			a.compareFloat(c, a.fieldOf(c.Value))
		case c.Value.IsScalar():
			a.emitAt(sampleOpOP_FIELD, a.fieldOf(c.Value), 0)
			a.compareTop(c.Relation, int64(c.Integer), c.Value.Kind == fetch.Signed)
		default:
			a.compareText(c, a.fieldOf(c.Value))
		}
		if negate {
			a.apply(sampleOpOP_XOR, 1)
		}
		a.emit(sampleOpOP_SET_FACT, int64(c.Index))
	}
	a.steps = append(a.steps, verdict...)
	a.emit(sampleOpOP_SET_VERDICT, 0)
}

// verdictSteps pushes negations down to the comparisons, and notes them there:
// the kernel's three truth values have AND and OR, but no NOT.
func verdictSteps(c *fetch.Condition, negate bool, negated map[int]bool) []sampleStep {
	switch c.Logic {
	case fetch.Compare:
		negated[c.Comparison] = negate
		return []sampleStep{{Op: sampleOpOP_FACT, Arg: int64(c.Comparison)}}
	case fetch.Not:
		return verdictSteps(c.Left, !negate, negated)
	}
	join := sampleStep{Op: sampleOpOP_OR}
	if (c.Logic == fetch.Both) != negate {
		join.Op = sampleOpOP_AND
	}
	left, right := verdictSteps(c.Left, negate, negated), verdictSteps(c.Right, negate, negated)
	return slices.Concat(left, right, []sampleStep{join})
}

// fieldOf reads v at most once, so that a condition holds for what is shown.
func (a *assembler) fieldOf(v fetch.Value) int {
	for _, f := range a.stored {
		s := f.source
		if s.Kind == v.Kind && s.Size == v.Size && slices.Equal(s.Expr, v.Expr) && slices.Equal(s.Length, v.Length) {
			return f.offset
		}
	}
	f := &field{source: v, offset: a.scratch(fieldSize(v, a.stringLength))}
	a.store(f, true)
	return f.offset
}

func (a *assembler) compareTop(relation fetch.Relation, literal int64, signed bool) {
	a.emit(sampleOpOP_CONST, literal)
	if relation == fetch.Above || relation == fetch.AtMost {
		a.emit(sampleOpOP_SWAP, 0)
	}
	switch {
	case relation == fetch.Is:
		a.emit(sampleOpOP_EQUAL, 0)
	case signed:
		a.emit(sampleOpOP_LESS_SIGNED, 0)
	default:
		a.emit(sampleOpOP_LESS_UNSIGNED, 0)
	}
	if relation == fetch.AtMost || relation == fetch.AtLeast {
		a.apply(sampleOpOP_XOR, 1)
	}
}

// compareFloat relies on floats ordering as their signed magnitudes do.
func (a *assembler) compareFloat(c fetch.Comparison, offset int) {
	bitsOf := math.Float64bits
	if c.Value.Size == 4 {
		bitsOf = func(f float64) uint64 { return uint64(math.Float32bits(float32(f))) }
	}
	sign := int64(1) << (c.Value.Size*8 - 1)
	masked := func(mask int64) {
		a.emitAt(sampleOpOP_FIELD, offset, 0)
		a.apply(sampleOpOP_AND, mask)
	}
	masked(sign - 1)
	a.apply(sampleOpOP_MULTIPLY, -1)
	masked(sign - 1)
	masked(sign)
	a.emit(sampleOpOP_SELECT, 0)

	literal := int64(bitsOf(math.Abs(c.Float)))
	if c.Float < 0 {
		literal = -literal
	}
	a.compareTop(c.Relation, literal, true)

	// No relation holds for a NaN.
	masked(sign - 1)
	a.compareTop(fetch.AtMost, int64(bitsOf(math.Inf(1))), false)
	a.emit(sampleOpOP_AND, 0)
}

func (a *assembler) compareText(c fetch.Comparison, offset int) {
	size := int64(len(c.Text))
	if len(c.Text) > a.stringLength {
		a.fail(fmt.Errorf("the condition has a string of %d bytes, but only %d are read; raise --strlen",
			size, a.stringLength))
	}
	// A cut string has no known end, and is longer than what was kept.
	worst := sampleOutcomeOUTCOME_CUT
	if c.Relation == fetch.HasSuffix {
		worst = sampleOutcomeOUTCOME_WHOLE
	}
	a.emitAt(sampleOpOP_TEXT_LENGTH, offset, int64(worst))
	if c.Relation == fetch.Is {
		a.emitAt(sampleOpOP_WAS_CUT, offset, int64(worst))
		a.emit(sampleOpOP_ADD, 0)
		a.compareTop(fetch.Is, size, false)
	} else {
		a.compareTop(fetch.AtLeast, size, false)
	}

	for at := int64(0); at < size; at += wordSize {
		if c.Relation == fetch.HasSuffix {
			a.emitAt(sampleOpOP_TEXT_LENGTH, offset, int64(worst))
			a.apply(sampleOpOP_ADD, at-size)
		} else {
			a.emit(sampleOpOP_CONST, at)
		}
		a.emitAt(sampleOpOP_TEXT_WORD, offset, 0)
		var word [wordSize]byte
		a.emit(sampleOpOP_ZERO_EXTEND, 8*int64(copy(word[:], c.Text[at:])))
		a.apply(sampleOpOP_EQUAL, int64(binary.LittleEndian.Uint64(word[:])))
		a.emit(sampleOpOP_AND, 0)
	}
}
