package debuginfo

import (
	"fmt"

	"utrace/internal/dwarf/dwarfdata"
)

// describesOtherCode reports whether a unit's functions are not where the
// program's own unwind tables have functions. Such debug info was copied from
// another build, or the code was rewritten after linking.
func (u *unit) describesOtherCode(functions []functionRange) bool {
	const samples = 32
	// Go has no tables apart from its debug info, and assembly code has any that it likes.
	if root := u.raw.Full().Root(); LanguageOf(root) == Go || isAssembly(root) {
		return false
	}
	compared, differing := 0, 0
	for i := 0; i < len(functions); i += 1 + len(functions)/samples {
		start, end, ok := u.data.Unwinding().Range(functions[i].Start)
		if !ok {
			continue
		}
		compared++
		if functions[i].Range != (dwarfdata.Range{Start: start, End: end}) {
			differing++
		}
	}
	// A few may differ, such as functions with assembly code in them.
	if differing == 0 || 4*differing < compared {
		return false
	}
	if u.data.foreign == nil {
		u.data.foreign = fmt.Errorf(
			"the debug info of %s is from another build: the functions of %s are not where it says",
			u.data.File.Path, u.raw.Full().Root().Name())
	}
	return true
}

// isForeign reports whether the unit describes other code, and so has no functions or rows.
func (u *unit) isForeign() bool {
	u.functions()
	return u.foreign
}
