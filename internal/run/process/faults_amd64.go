package process

import "golang.org/x/sys/unix"

func stackPointer(registers *unix.PtraceRegs) uint64 { return registers.Rsp }
