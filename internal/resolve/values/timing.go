package values

import (
	"slices"

	"utrace/internal/fetch"
	"utrace/internal/spec"
)

// goStackHigh is where runtime.g has the end of its goroutine's stack.
const goStackHigh = 8

// crossing compiles values that are read at the return of a call, and need words
// from its entry. The entry saves those, and they travel with the call.
type crossing struct {
	at Location
	// isReturn is set for FUNC%return, whose registers and globals are those of the return.
	isReturn bool
	saved    []fetch.Expr
}

func isResult(value spec.Value) bool { return value.Root == spec.Result || value.Root == spec.Error }

func isRegister(value spec.Value) bool { return value.Root == spec.Register }

// isGoResult recognises a result of a Go function by its name.
func (x *crossing) isGoResult(value spec.Value) bool {
	return value.File == "" && isResult(x.at.Compiler.asResult(x.at, value))
}

// isLate reports whether a value cannot be read before the return.
func (x *crossing) isLate(value spec.Value) bool {
	return value.Has(func(v spec.Value) bool { return v.Root == spec.After || x.isGoResult(v) }) ||
		x.isReturn && value.Has(isRegister) && value.Has(isParameter)
}

func isParameter(value spec.Value) bool {
	return value.Root == spec.Argument || value.Root == spec.Variable
}

// readingAll returns the evaluator for the parts of a value that is read as a
// whole: if one of them must wait for the return, all memory is read there.
func (e evaluator) readingAll(wanted spec.Value) evaluator {
	e.afterwards = e.afterwards || e.crossing != nil && e.crossing.isLate(wanted)
	return e
}

// mark says in a value that has just been compiled from wanted whose its registers are.
func (x *crossing) mark(value fetch.Value, wanted spec.Value) fetch.Value {
	op := fetch.EntryRegister
	if isResult(wanted) || x.isReturn && isRegister(wanted) {
		op = fetch.ExitRegister
	}
	return value.Rewrite(func(expr fetch.Expr) fetch.Expr { return replaceOp(expr, fetch.Register, op) })
}

func replaceOp(expr fetch.Expr, old, replacement fetch.Op) fetch.Expr {
	expr = slices.Clone(expr)
	for i := range expr {
		if expr[i].Op == old {
			expr[i].Op = replacement
		}
	}
	return expr
}

// timed keeps an operand that could be read at the entry as it was there.
func (e evaluator) timed(expr fetch.Expr, wanted spec.Value) fetch.Expr {
	if e.crossing == nil || e.afterwards || e.crossing.isLate(wanted) {
		return expr
	}
	return e.crossing.asAtEntry(expr)
}

// asAtEntry makes a marked word be worked out at the entry, memory and all.
func (x *crossing) asAtEntry(expr fetch.Expr) fetch.Expr {
	whole := fetch.Value{Expr: expr}
	needsEntry := whole.Uses(fetch.EntryRegister) || !x.isReturn && whole.Uses(fetch.Load, fetch.StringLength)
	if !needsEntry || whole.Uses(fetch.Saved, fetch.ExitRegister) {
		return expr
	}
	return x.save(replaceOp(expr, fetch.EntryRegister, fetch.Register))
}

func (x *crossing) save(expr fetch.Expr) fetch.Expr {
	i := slices.IndexFunc(x.saved, func(saved fetch.Expr) bool { return slices.Equal(saved, expr) })
	if i < 0 {
		i, x.saved = len(x.saved), append(x.saved, expr)
	}
	return fetch.Expr{{Op: fetch.Saved, Arg: int64(i)}}
}

// finish turns a marked value into one that the return can read.
func (x *crossing) finish(value fetch.Value) fetch.Value {
	return value.Rewrite(func(expr fetch.Expr) fetch.Expr {
		var finished fetch.Expr
		for len(expr) > 0 {
			next, length := expr[:1], 1
			if expr[0].Op == fetch.EntryRegister {
				length = argumentLength(expr, x.at.Compiler.file.ABI.StackPointer)
				next = x.argument(replaceOp(expr[:length], fetch.EntryRegister, fetch.Register))
			}
			finished, expr = append(finished, next...), expr[length:]
		}
		return replaceOp(finished, fetch.ExitRegister, fetch.Register)
	})
}

// argumentLength counts the steps at the start of expr that read one argument: a
// register, or a slot of the stack, which the function is as free to change.
func argumentLength(expr fetch.Expr, stackPointer int) int {
	length := 1
	for length+1 < len(expr) && expr[length].Op == fetch.Const && expr[length+1].Op == fetch.Add {
		length += 2
	}
	if expr[0].Arg == int64(stackPointer) && length < len(expr) && expr[length].Op == fetch.Load {
		return length + 1
	}
	return 1
}

// argument saves a word. Go moves a stack that grows, so a word that pointed
// into the caller's frames is moved with them.
func (x *crossing) argument(expr fetch.Expr) fetch.Expr {
	word, abi := x.save(expr), x.at.Compiler.file.ABI
	if f := x.at.Function; f == nil || !f.Go || f.GoAssembly {
		return word
	}
	low, high := fetch.InRegister(abi.StackPointer), fetch.InRegister(abi.Goroutine).Plus(goStackHigh).Deref(wordSize)
	used := x.save(high.Combine(fetch.Subtract, low))
	onStack := word.Combine(fetch.Subtract, x.save(low)).Combine(fetch.LessUnsigned, used)
	return word.Combine(fetch.Add, fetch.Choose(onStack, high.Combine(fetch.Subtract, x.save(high)), fetch.Constant(0)))
}

// followsPointer reports whether a value reads more memory than its own arguments.
func followsPointer(value fetch.Value, stackPointer int) bool {
	if value.Unavailable.IsSet() {
		return false
	}
	expr := value.Expr
	if len(expr) > 0 && expr[0].Op == fetch.Register {
		expr = expr[argumentLength(expr, stackPointer):]
	}
	return value.Kind == fetch.String || (fetch.Value{Expr: expr}).Uses(fetch.Load) ||
		slices.ContainsFunc(value.Members, func(m fetch.Value) bool { return followsPointer(m, stackPointer) })
}
