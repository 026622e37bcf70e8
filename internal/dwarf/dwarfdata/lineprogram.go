package dwarfdata

import (
	"iter"

	"utrace/internal/binary/cursor"
)

// Row says which source position the code from an address on belongs to.
type Row struct {
	Address            uint64
	View               uint32
	File, Line, Column uint32
	// IsStatement marks a place where the compiler suggests a breakpoint.
	IsStatement bool
	PrologueEnd bool
	// EndsSequence marks the first address past a run of code.
	EndsSequence bool
}

// Position is where the row starts.
func (r Row) Position() Position { return Position{r.Address, r.View} }

const (
	lineExtended = iota
	lineCopy
	lineAdvanceAddress
	lineAdvanceLine
	lineSetFile
	lineSetColumn
	lineNegateStatement
	_ // basic block
	lineConstantAdvance
	lineFixedAdvance
	linePrologueEnd

	lineEndSequence = 1
	lineSetAddress  = 2
)

// Rows runs the line program.
func (t *LineTable) Rows() iter.Seq[Row] {
	return func(yield func(Row) bool) {
		initial := Row{File: 1, Line: 1, IsStatement: t.startsAsStatement}
		c, row := t.program, initial
		for c.More() {
			if !t.step(&c, &row) {
				continue
			}
			if !yield(row) {
				return
			}
			row.View++
			row.PrologueEnd = false
			if row.EndsSequence {
				row = initial
			}
		}
		if c.Failed() {
			t.data.damaged(Line, t.offset)
		}
	}
}

// step runs one instruction and reports whether it completes a row.
func (t *LineTable) step(c *cursor.Cursor, row *Row) bool {
	opcode := c.U8()
	if opcode >= t.opcodeBase {
		special := opcode - t.opcodeBase
		t.advance(row, uint64(special/t.lineRange))
		row.Line += uint32(int32(t.lineBase) + int32(special%t.lineRange))
		return true
	}
	switch opcode {
	case lineExtended:
		switch operands := c.Take(c.ULEB()); operands.U8() {
		case lineEndSequence:
			row.EndsSequence = true
			return true
		case lineSetAddress:
			row.Address, row.View = operands.U64(), 0
		}
	case lineCopy:
		return true
	case lineAdvanceAddress:
		t.advance(row, c.ULEB())
	case lineAdvanceLine:
		row.Line += uint32(c.SLEB())
	case lineSetFile:
		row.File = uint32(c.ULEB())
	case lineSetColumn:
		row.Column = uint32(c.ULEB())
	case lineNegateStatement:
		row.IsStatement = !row.IsStatement
	case lineConstantAdvance:
		t.advance(row, uint64((255-t.opcodeBase)/t.lineRange))
	case lineFixedAdvance:
		row.Address += uint64(c.U16()) // the one advance that keeps counting views
	case linePrologueEnd:
		row.PrologueEnd = true
	default:
		for range t.operandCounts[opcode-1] {
			c.ULEB()
		}
	}
	return false
}

func (t *LineTable) advance(row *Row, instructions uint64) {
	if instructions != 0 {
		row.Address += instructions * uint64(t.instructionSize)
		row.View = 0
	}
}
