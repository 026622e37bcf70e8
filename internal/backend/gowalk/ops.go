// Package gowalk compiles the reading of Go's interfaces and maps into programs
// for bpf/golang.h, and decodes what those write.
//
// Each type becomes a short program, which an op calls when a value or an
// interface leads to that type. The output has no fixed layout: each part starts
// with a Status, and the decoder follows the same types to tell what comes next.
// Output that ends early was cut for lack of room or of steps.
package gowalk

// Op is struct go_op. Target is mostly the index of another Op.
type Op struct {
	Code                 Code
	Offset, Target, Size uint32
	Arg                  uint64
}

// Code is enum go_code. An Offset counts from the value that the running program
// reads. The "part" is the element, key or dynamic value that it has come to.
type Code uint32

// Those from OpenText on write the text of an error.
const (
	Return     Code = iota
	Jump            // to Target
	JumpIfZero      // to Target if the word at Offset is 0
	FailIf          // make the whole value unavailable, with outcome Arg, if the status is Size
	YieldPart       // end the walk with the part's address

	CallField // call Target for what lies at Offset
	CallPart  // call Target for the part
	CallValue // call the program of the dynamic type
	CallText  // call the text program of the dynamic type, or Target for nil
	CallSame  // call Target, a piece of text

	OpenInterface // find the dynamic type of the interface at Offset; Size is a firstWord
	OpenArray     // prepare to visit Size of Arg elements
	OpenSlice     // prepare to visit at most Size elements
	OpenMap       // prepare to visit at most Size entries; Offset is 1 for a Swiss map
	NextElement   // go on to the part that is Arg bytes further, or jump to Target at the end
	NextEntry     // go on to the next entry, in groups of Arg bytes, or jump to Target at the end
	EntryPart     // the part is in the slots of Size bytes from Offset on; through a pointer if Arg is 1

	MatchInteger // jump to Target unless the part, of Size bytes, is the walk's second word
	MatchLength  // jump to Target unless the part is a string of Arg bytes
	MatchBytes   // jump to Target unless that string has the Size bytes of Arg at Offset

	PutScalar // write the Size bytes at Offset
	PutString // write at most Size bytes of the string at Offset
	PutWords  // write the walk's two words, the second as 0 unless Size is 1
	PutType   // write the dynamic type's number; jump to Target if there is no value
	PutCount  // write the number of parts; jump to Target if there are none to visit
	PutStatus // write how the visit ended

	OpenText    // begin a text of at most Size bytes; if Target is set, jump there unless the type is an error
	CloseText   // write its header, and jump to Target, if set, unless the text is unknown
	TextLiteral // the Size bytes of Arg
	TextString  // the string at Offset
	TextDigit   // the number's digit of weight Arg in base Size, unless that is a leading zero
	LoadNumber  // the number is the word at Offset, which must be below Arg
	Switch      // pass over as many ops as the number says, but at most Size
	LoadIP      // read the net.IP at Offset; jump to Target for IPv4, and to Size if it is empty
	IPOctet     // the number is the byte at Offset of the address
	IPGroup     // the number is IPv6 group Offset; write its colons, and jump to Target if it is left out
)

// Status is enum go_status.
type Status uint8

// What became of one part of a value.
const (
	OK Status = iota
	Cut
	Nil
	NilPointer
	Unreadable
	TooDeep
	UnknownType
	NoText
	BeingWritten
	Inconsistent
	Unfinished
)

// The Code of an Op that describes a type holds these: enum go_type_flag.
const (
	typeHeld    Code = 1 << iota // the interface's data word is the value
	typePointer                  // the value is a pointer, whose target is shown
	typeError
)

// What an interface's first word is: enum go_first_word.
const (
	firstIsType = iota
	firstIsItab
	firstIsItabIfUnknown
)

// typesPerBucket is GO_TYPES_PER_BUCKET.
const typesPerBucket = 8

// How many of their parts are read.
const (
	MaxElements = 16
	MaxEntries  = 8
)

const wordSize = 8
