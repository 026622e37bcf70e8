package fetch

import "slices"

// Call pushes three words that name a call in progress. They must be the same
// at every instruction of its function. The checksum tells apart the calls of
// coroutines that take turns on one stack.
func Call(position Expr, function uint64, checksum Expr) Expr {
	return slices.Concat(position, Expr{{Function, int64(function)}}, checksum)
}

// AppendEntered adds the functions at whose entry the registers must be kept
// for v to be read.
func (v Value) AppendEntered(functions []uint64) []uint64 {
	for step := range v.Steps() {
		if step.Op == Function && !slices.Contains(functions, uint64(step.Arg)) {
			functions = append(functions, uint64(step.Arg))
		}
	}
	return functions
}
