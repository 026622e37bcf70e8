package isa

import (
	"debug/elf"
	"fmt"
	"strings"

	"golang.org/x/arch/arm64/arm64asm"
	"golang.org/x/arch/x86/x86asm"
)

// Text spells the instruction that starts code as objdump would, or as its
// bytes if the disassembler does not know it. It is slow.
func Text(machine elf.Machine, code []byte, address uint64) string {
	var inst Inst
	if !inst.Decode(machine, code, address) {
		return "(bad)"
	}
	code = code[:inst.Length]
	if name, ok := recentInstructions(string(code)); ok {
		return name
	}
	if machine == elf.EM_AARCH64 {
		if decoded, err := arm64asm.Decode(code); err == nil {
			text := strings.TrimSpace(arm64asm.GNUSyntax(decoded))
			if before, _, isRelative := strings.Cut(text, ".+"); isRelative && inst.Target != 0 {
				return fmt.Sprintf("%s%#x", before, inst.Target)
			}
			return text
		}
	} else if decoded, err := x86asm.Decode(code, 64); err == nil && decoded.Len == len(code) &&
		inst.Hazard != VectorEncoding {
		return x86asm.GNUSyntax(decoded, address, nil)
	}
	return fmt.Sprintf(".byte % x", code)
}

// recentInstructions names those that start functions and that x/arch lacks.
func recentInstructions(code string) (string, bool) {
	name, ok := map[string]string{
		"\xf3\x0f\x1e\xfa": "endbr64",
		"\x5f\x24\x03\xd5": "bti c",
		"\x3f\x23\x03\xd5": "paciasp",
	}[code]
	return name, ok
}
