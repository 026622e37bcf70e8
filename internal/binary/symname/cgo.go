package symname

import "strings"

// IsCgoStub reports whether a Go function is one that cgo wrote to call C. Its
// parameters and results are on the stack, whatever their types.
func IsCgoStub(name string) bool {
	last := name[strings.LastIndexByte(name, '.')+1:]
	return strings.HasPrefix(last, "_Cfunc_") || strings.HasPrefix(last, "_C2func_") ||
		strings.HasPrefix(last, "_Cmacro_") || last == "_cgo_cmalloc"
}
