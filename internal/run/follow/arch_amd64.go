package follow

import "golang.org/x/sys/unix"

// breakpoint is the instruction that the kernel puts at a uprobe: int3.
var breakpoint = []byte{0xcc}

// cloneCalls make a thread or a process.
var cloneCalls = []uint64{unix.SYS_CLONE, unix.SYS_CLONE3, unix.SYS_FORK, unix.SYS_VFORK}
