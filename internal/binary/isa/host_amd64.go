package isa

import "debug/elf"

// Host is the machine that this build can probe.
const Host = elf.EM_X86_64
