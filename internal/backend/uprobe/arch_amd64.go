package uprobe

import "utrace/internal/binary/isa"

// registerIndex gives the place in struct pt_regs for each DWARF number.
func registerIndex(number int64) (int64, bool) {
	places := [...]int64{10, 12, 11, 5, 13, 14, 4, 19, 9, 8, 7, 6, 3, 2, 1, 0, 16}
	if number < 0 || number >= int64(len(places)) {
		return 0, false
	}
	return places[number], true
}

// threadPointerPath leads from struct task_struct to the thread pointer.
var threadPointerPath = []string{"thread", "fsbase"}

// Calibration calls functions that consist of one of these and a return.
var stubBodies = [...]string{
	isa.Stepped:  "\x48\x83\xc0\x01",                         // add $1,%rax
	isa.Emulated: "\x55\x5d",                                 // push %rbp; pop %rbp
	isa.Fast:     "\x66\x2e\x0f\x1f\x84\x00\x00\x00\x00\x00", // the 10-byte nop
}

const (
	stubReturn     = "\xc3"
	stubReturnCost = isa.Stepped
)
