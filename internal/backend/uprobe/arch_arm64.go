package uprobe

import "utrace/internal/binary/isa"

// registerIndex gives the place in struct pt_regs for each DWARF number.
func registerIndex(number int64) (int64, bool) {
	const programCounter = 32
	return number, number >= 0 && number <= programCounter
}

// threadPointerPath leads from struct task_struct to the thread pointer.
var threadPointerPath = []string{"thread", "uw", "tp_value"}

// Calibration calls functions that consist of one of these and a return.
var stubBodies = [...]string{
	isa.Stepped:  "\xe0\x03\x00\xaa", // mov x0, x0
	isa.Emulated: "\x01\x00\x00\x14", // b .+4
	isa.Fast:     "\x1f\x20\x03\xd5", // nop
}

const (
	stubReturn     = "\xc0\x03\x5f\xd6"
	stubReturnCost = isa.Emulated
)
