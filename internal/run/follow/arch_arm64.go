package follow

import "golang.org/x/sys/unix"

// breakpoint is the instruction that the kernel puts at a uprobe: brk #5.
var breakpoint = []byte{0xa0, 0x00, 0x20, 0xd4}

// cloneCalls make a thread or a process.
var cloneCalls = []uint64{unix.SYS_CLONE, unix.SYS_CLONE3}
