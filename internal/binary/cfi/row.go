package cfi

import "utrace/internal/binary/cursor"

// Registers is how many DWARF registers a row keeps: the general ones of x86-64
// and arm64, and the program counter.
const Registers = 33

// Kind is the way in which a rule finds a value.
type Kind uint8

// The kinds of rule. CFA is the canonical frame address: the stack pointer
// before the call.
const (
	Unchanged    Kind = iota // The register still holds the caller's value.
	Undefined                // It is lost; for the return address, there is no caller.
	AtOffset                 // It is stored at CFA+Offset.
	IsOffset                 // It is CFA+Offset.
	IsRegister               // It is Register+Offset.
	AtExpression             // It is stored where Expression says.
	IsExpression             // It is what Expression yields.
)

// Rule says how to find one value of the caller's frame.
type Rule struct {
	Kind       Kind
	Register   int
	Offset     int64
	Expression []byte
}

// Row holds the rules that apply at one instruction, before it runs.
type Row struct {
	// CFA is of kind IsRegister or IsExpression.
	CFA Rule
	// Registers is indexed by DWARF number.
	Registers      [Registers]Rule
	ReturnRegister int
	// SignalFrame is set if the caller was interrupted and made no call.
	SignalFrame bool
}

// Row returns the rules at pc.
func (t *Table) Row(pc uint64) (Row, bool) {
	d, ok := t.find(pc)
	if !ok || d.returnRegister >= Registers {
		return Row{}, false
	}
	m := machine{description: &d, location: d.Start, target: pc}
	m.row.ReturnRegister, m.row.SignalFrame = int(d.returnRegister), d.signalFrame
	ok = m.run(d.initialProgram)
	m.initial = m.row.Registers
	ok = ok && m.run(d.program)
	return m.row, ok && m.row.CFA.Kind != Unchanged
}

// Call frame instructions (DW_CFA_*). The first three keep an operand in their low six bits.
const (
	opAdvance = 0x40
	opOffset  = 0x80
	opRestore = 0xc0

	opNop                    = 0x00
	opSetLocation            = 0x01
	opAdvance1               = 0x02
	opAdvance2               = 0x03
	opAdvance4               = 0x04
	opOffsetExtended         = 0x05
	opRestoreExtended        = 0x06
	opUndefined              = 0x07
	opSameValue              = 0x08
	opRegister               = 0x09
	opRememberState          = 0x0a
	opRestoreState           = 0x0b
	opDefineCFA              = 0x0c
	opDefineCFARegister      = 0x0d
	opDefineCFAOffset        = 0x0e
	opDefineCFAExpression    = 0x0f
	opExpression             = 0x10
	opOffsetExtendedSigned   = 0x11
	opDefineCFASigned        = 0x12
	opDefineCFAOffsetSigned  = 0x13
	opValueOffset            = 0x14
	opValueOffsetSigned      = 0x15
	opValueExpression        = 0x16
	opToggleSigningWithPC    = 0x2c
	opToggleSigning          = 0x2d
	opArgumentsSize          = 0x2e
	opNegativeOffsetExtended = 0x2f
)

const maxRememberedRows = 64

// machine runs call frame instructions until they pass target.
type machine struct {
	*description
	location, target uint64
	row              Row
	initial          [Registers]Rule
	remembered       []Row
}

func (m *machine) run(c cursor.Cursor) bool {
	for c.More() && m.location <= m.target {
		op := c.U8()
		switch operand := uint64(op & 0x3f); op &^ 0x3f {
		case opAdvance:
			m.location += operand * m.codeScale
		case opOffset:
			m.set(operand, Rule{Kind: AtOffset, Offset: int64(c.ULEB()) * m.dataScale})
		case opRestore:
			m.restore(operand)
		default:
			if !m.control(op, &c) && !m.defineCFA(op, &c) && !m.defineRegister(op, &c) {
				return false
			}
		}
	}
	return !c.Failed()
}

func (m *machine) control(op uint8, c *cursor.Cursor) bool {
	switch op {
	case opNop, opToggleSigning, opToggleSigningWithPC:
	case opArgumentsSize:
		c.ULEB()
	case opSetLocation:
		m.location = readPointer(c, m.pointerEncoding, m.section.address)
	case opAdvance1, opAdvance2, opAdvance4:
		m.location += c.Unsigned(1<<(op-opAdvance1)) * m.codeScale
	case opRememberState:
		if len(m.remembered) == maxRememberedRows {
			c.Fail()
		}
		m.remembered = append(m.remembered, m.row)
	case opRestoreState:
		last := len(m.remembered) - 1
		if last < 0 {
			c.Fail()
			break
		}
		m.row, m.remembered = m.remembered[last], m.remembered[:last]
	default:
		return false
	}
	return true
}

func (m *machine) defineCFA(op uint8, c *cursor.Cursor) bool {
	cfa := &m.row.CFA
	switch op {
	case opDefineCFA:
		*cfa = Rule{Kind: IsRegister, Register: readRegister(c), Offset: int64(c.ULEB())}
	case opDefineCFASigned:
		*cfa = Rule{Kind: IsRegister, Register: readRegister(c), Offset: c.SLEB() * m.dataScale}
	case opDefineCFARegister:
		*cfa = Rule{Kind: IsRegister, Register: readRegister(c), Offset: cfa.Offset}
	case opDefineCFAOffset:
		cfa.Offset = int64(c.ULEB())
	case opDefineCFAOffsetSigned:
		cfa.Offset = c.SLEB() * m.dataScale
	case opDefineCFAExpression:
		cfa.Kind, cfa.Expression = IsExpression, c.Bytes(c.ULEB())
	default:
		return false
	}
	return true
}

func (m *machine) defineRegister(op uint8, c *cursor.Cursor) bool {
	register := c.ULEB()
	switch op {
	case opRestoreExtended:
		m.restore(register)
	case opUndefined:
		m.set(register, Rule{Kind: Undefined})
	case opSameValue:
		m.set(register, Rule{Kind: Unchanged})
	case opRegister:
		m.set(register, Rule{Kind: IsRegister, Register: readRegister(c)})
	case opOffsetExtended:
		m.set(register, Rule{Kind: AtOffset, Offset: int64(c.ULEB()) * m.dataScale})
	case opOffsetExtendedSigned:
		m.set(register, Rule{Kind: AtOffset, Offset: c.SLEB() * m.dataScale})
	case opNegativeOffsetExtended:
		m.set(register, Rule{Kind: AtOffset, Offset: -int64(c.ULEB()) * m.dataScale})
	case opValueOffset:
		m.set(register, Rule{Kind: IsOffset, Offset: int64(c.ULEB()) * m.dataScale})
	case opValueOffsetSigned:
		m.set(register, Rule{Kind: IsOffset, Offset: c.SLEB() * m.dataScale})
	case opExpression:
		m.set(register, Rule{Kind: AtExpression, Expression: c.Bytes(c.ULEB())})
	case opValueExpression:
		m.set(register, Rule{Kind: IsExpression, Expression: c.Bytes(c.ULEB())})
	default:
		return false
	}
	return true
}

// readRegister gives Registers for every register that a row does not keep.
func readRegister(c *cursor.Cursor) int { return int(min(c.ULEB(), Registers)) }

func (m *machine) set(register uint64, rule Rule) {
	if register < Registers {
		m.row.Registers[register] = rule
	}
}

func (m *machine) restore(register uint64) {
	if register < Registers {
		m.row.Registers[register] = m.initial[register]
	}
}
