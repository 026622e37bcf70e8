package isa

import (
	"debug/elf"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// ErrVectorRegister is wrapped by ParseRegister's error for a register that
// exists but that the kernel does not show to a probe.
var ErrVectorRegister = errors.New("a vector or floating-point register, which a probe cannot read")

// Register is a general register, or a part of one.
type Register struct {
	// Number is the DWARF number of the whole register.
	Number int
	// The part is Size bytes wide and starts Shift bits up.
	Size, Shift int
	// Zero marks arm64's xzr and wzr, which have no number.
	Zero bool
}

// x86Stems are in DWARF order.
var x86Stems = [...]string{"ax", "dx", "cx", "bx", "si", "di", "bp", "sp"}

// ParseRegister reads a register's name as assemblers and perf spell it, with
// or without its %. As in assembly, "di" is 16 bits wide.
func ParseRegister(machine elf.Machine, name string) (Register, error) {
	bare := strings.ToLower(strings.TrimPrefix(name, "%"))
	parse, vectors := parseX86Register, []string{"xmm", "ymm", "zmm", "mm", "st", "k"}
	if machine == elf.EM_AARCH64 {
		parse, vectors = parseARMRegister, []string{"v", "q", "d", "s", "h", "b", "z"}
	}
	if register, ok := parse(bare); ok {
		return register, nil
	}
	stem := strings.TrimRight(bare, "0123456789()")
	if slices.Contains(vectors, stem) && (stem != bare || stem == "st") {
		return Register{}, fmt.Errorf("%s is %w", name, ErrVectorRegister)
	}
	return Register{}, fmt.Errorf("%s is not a register of %s", name, machineName(machine))
}

func machineName(machine elf.Machine) string {
	if machine == elf.EM_AARCH64 {
		return "arm64"
	}
	return "x86-64"
}

func parseX86Register(name string) (Register, bool) {
	if name == "rip" || name == "ip" {
		return Register{Number: x86PC, Size: 8}, true
	}
	for number, stem := range x86Stems {
		short := strings.TrimSuffix(stem, "x")
		switch {
		case name == "r"+stem:
			return Register{Number: number, Size: 8}, true
		case name == "e"+stem:
			return Register{Number: number, Size: 4}, true
		case name == stem:
			return Register{Number: number, Size: 2}, true
		case name == short+"l":
			return Register{Number: number, Size: 1}, true
		case name == short+"h" && short != stem:
			return Register{Number: number, Size: 1, Shift: 8}, true
		}
	}
	for suffix, size := range map[string]int{"": 8, "d": 4, "w": 2, "b": 1, "l": 1} {
		if stem, ok := strings.CutSuffix(name, suffix); ok {
			if number, ok := numbered(stem, "r", 8, 15); ok {
				return Register{Number: number, Size: size}, true
			}
		}
	}
	return Register{}, false
}

func parseARMRegister(name string) (Register, bool) {
	switch name {
	case "fp":
		return Register{Number: armFP, Size: 8}, true
	case "lr":
		return Register{Number: LinkRegister, Size: 8}, true
	case "sp":
		return Register{Number: armSP, Size: 8}, true
	case "wsp":
		return Register{Number: armSP, Size: 4}, true
	case "pc":
		return Register{Number: armPC, Size: 8}, true
	case "xzr":
		return Register{Size: 8, Zero: true}, true
	case "wzr":
		return Register{Size: 4, Zero: true}, true
	}
	if number, ok := numbered(name, "x", 0, LinkRegister); ok {
		return Register{Number: number, Size: 8}, true
	}
	number, ok := numbered(name, "w", 0, LinkRegister)
	return Register{Number: number, Size: 4}, ok
}

func numbered(name, prefix string, lowest, highest int) (int, bool) {
	digits, ok := strings.CutPrefix(name, prefix)
	number, err := strconv.Atoi(digits)
	return number, ok && err == nil && number >= lowest && number <= highest && strconv.Itoa(number) == digits
}
