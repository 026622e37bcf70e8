// Package dwarfop numbers the operations of DWARF expressions, which describe both
// variables and call frames.
package dwarfop

// The standard and GNU DW_OP_* codes.
const (
	Address            = 0x03
	Deref              = 0x06
	Const1u            = 0x08
	Const8s            = 0x0f
	ConstU             = 0x10
	ConstS             = 0x11
	Duplicate          = 0x12
	Drop               = 0x13
	Over               = 0x14
	Pick               = 0x15
	Swap               = 0x16
	Rotate             = 0x17
	Abs                = 0x19
	And                = 0x1a
	Divide             = 0x1b
	Minus              = 0x1c
	Modulo             = 0x1d
	Multiply           = 0x1e
	Negate             = 0x1f
	Not                = 0x20
	Or                 = 0x21
	Plus               = 0x22
	PlusConstant       = 0x23
	ShiftLeft          = 0x24
	ShiftRight         = 0x25
	ShiftRightSigned   = 0x26
	Xor                = 0x27
	Branch             = 0x28
	Equal              = 0x29
	AtLeast            = 0x2a
	Greater            = 0x2b
	AtMost             = 0x2c
	Less               = 0x2d
	NotEqual           = 0x2e
	Skip               = 0x2f
	Literal0           = 0x30
	Register0          = 0x50
	BaseRegister0      = 0x70
	RegisterX          = 0x90
	FrameBase          = 0x91
	BaseRegisterX      = 0x92
	Piece              = 0x93
	DerefSize          = 0x94
	Nop                = 0x96
	ThreadLocal        = 0x9b
	CallFrameAddress   = 0x9c
	BitPiece           = 0x9d
	ImplicitValue      = 0x9e
	StackValue         = 0x9f
	ImplicitPointer    = 0xa0
	AddressIndex       = 0xa1
	ConstIndex         = 0xa2
	EntryValue         = 0xa3
	ConstType          = 0xa4
	RegisterType       = 0xa5
	DerefType          = 0xa6
	Convert            = 0xa8
	Reinterpret        = 0xa9
	GNUThreadLocal     = 0xe0
	GNUUninitialized   = 0xf0
	GNUImplicitPointer = 0xf2
	GNUEntryValue      = 0xf3
	GNUConstType       = 0xf4
	GNURegisterType    = 0xf5
	GNUDerefType       = 0xf6
	GNUConvert         = 0xf7
	GNUReinterpret     = 0xf9
	GNUParameterRef    = 0xfa
	GNUAddressIndex    = 0xfb
	GNUConstIndex      = 0xfc
	GNUVariableValue   = 0xfd
)
