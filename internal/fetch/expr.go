// Package fetch is the one form into which marker operands, ABI slots and DWARF
// locations compile: short programs for a stack machine that the kernel runs.
package fetch

import "slices"

// Op is an operation on a stack of 64-bit words.
type Op uint8

// Binary operations pop b, then a, and push "a op b".
const (
	Const         Op = iota // push Arg
	Register                // push the register whose DWARF number is Arg
	Address                 // push link-time address Arg, as loaded
	Function                // the same, as the function of a Call
	ThreadPointer           // push the base of %fs, or tpidr_el0
	ProgramCode             // push the start of the code of the process's program, as loaded
	ProcessID               // push the pid, as the user sees it
	ThreadID                // push the tid, as the user sees it
	Local                   // push local Arg; see Binding
	EntryRegister           // only while resolving a value for a return: push register Arg as the call began
	ExitRegister            // only while resolving: Register, in a value that has EntryRegister too
	Saved                   // push the word with index Arg that the entry of this call or span saved
	Load                    // replace the top by the Arg (1 to 8) bytes there, zero-extended
	SignExtend              // extend the top from its low Arg bits
	ZeroExtend              // keep the low Arg bits of the top
	Pick                    // push a copy of the word Arg places below the top
	Drop                    // pop a word
	Swap                    // exchange the top two words
	Select                  // pop c, b and a; push a if c is not 0, else b
	Require                 // pop a word; if it is 0 the value is unavailable, for the reason Failures[Arg]
	AtEntry                 // pop a Call; push what register Arg held when it began, or 0 if that was not kept
	StringLength            // replace the address of a text, in an array of Arg bytes unless that is 0, by its length
	FindFile                // see LoadBias
	GoWalk                  // pop two words and the load bias; push what the walk with index Arg gives; see GoWalkKind
	If                      // pop a word; if it is 0, go on after the matching Else
	Else                    // go on after the matching EndIf
	EndIf
	Add
	Subtract
	Multiply
	DivideSigned // like the other divisions, makes the value unavailable if b is 0
	DivideUnsigned
	ModuloUnsigned
	And
	Or
	Xor
	ShiftLeft
	ShiftRight
	ShiftRightSigned
	Equal // comparisons push 1 or 0
	LessSigned
	LessUnsigned
)

// MaxDepth is the number of words that the stack holds.
const MaxDepth = 16

// Step is one operation with its argument.
type Step struct {
	Op  Op
	Arg int64
}

// Expr leaves its result on top of the stack. Its methods return a new Expr.
type Expr []Step

// Constant is a known number.
func Constant(n int64) Expr { return Expr{{Const, n}} }

// InRegister reads a general register by its DWARF number.
func InRegister(number int) Expr { return Expr{{Register, int64(number)}} }

// AtAddress is a link-time address of the probed file, as loaded.
func AtAddress(address uint64) Expr { return Expr{{Address, int64(address)}} }

// InLocal is the word that the latest Binding gave a local.
func InLocal(local int) Expr { return Expr{{Local, int64(local)}} }

// Then appends one step.
func (e Expr) Then(op Op, arg int64) Expr { return append(slices.Clip(e), Step{op, arg}) }

// Combine applies a binary operation to e and other.
func (e Expr) Combine(op Op, other Expr) Expr { return slices.Concat(e, other, Expr{{op, 0}}) }

// Plus adds a constant.
func (e Expr) Plus(n int64) Expr {
	if n == 0 {
		return e
	}
	return e.Combine(Add, Constant(n))
}

// Deref reads size bytes at the address that e gives.
func (e Expr) Deref(size int) Expr { return e.Then(Load, int64(size)) }

// Provided makes e unavailable, for reason, where condition is 0.
func (e Expr) Provided(condition Expr, reason int64) Expr {
	return slices.Concat(e, condition).Then(Require, reason)
}

// Choose is a where condition is not 0, and else b. Only that one is evaluated.
func Choose(condition, a, b Expr) Expr {
	return slices.Concat(condition, Expr{{If, 0}}, a, Expr{{Else, 0}}, b, Expr{{EndIf, 0}})
}

// MaxFiles is the number of a process's files that LoadBias looks through.
const MaxFiles = 512

// LoadBias is what the loader added to the addresses of a library, or 0 if that
// is not in its list of files, which starts at first. The library has its dynamic
// section at the link-time address dynamic, and the word mark at markAddress.
func LoadBias(first Expr, dynamic, markAddress, mark uint64) Expr {
	return slices.Concat(Constant(int64(markAddress)), Constant(int64(mark)), first).Then(FindFile, int64(dynamic))
}

// growth is the change in the number of words on the stack.
func (op Op) growth() int {
	switch op {
	case Const, Register, Address, Function, ThreadPointer, ProgramCode, ProcessID, ThreadID,
		Local, EntryRegister, ExitRegister, Saved, Pick, shared:
		return 1
	case Load, SignExtend, ZeroExtend, Swap, StringLength, EndIf:
		return 0
	case Select, AtEntry, FindFile, GoWalk:
		return -2
	}
	return -1
}

// Fits reports whether e stays within MaxDepth words.
func (e Expr) Fits() bool {
	depth := 0
	for _, step := range e {
		depth += step.Op.growth()
		if depth > MaxDepth {
			return false
		}
	}
	return true
}
