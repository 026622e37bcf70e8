package isa_test

import (
	"bufio"
	"bytes"
	"debug/elf"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"utrace/internal/binary/isa"
	"utrace/internal/binary/object"
	"utrace/internal/dev/fixture"
)

// listed is one line of objdump's output.
type listed struct {
	address  uint64
	length   int
	text     string
	prefixes []string
	mnemonic string
	operands []string
}

func TestAgreesWithObjdump(t *testing.T) {
	const forX86, forARM = "x86_64-linux-gnu-objdump", "aarch64-linux-gnu-objdump"
	encodings := fixture.Program{Compiler: "x86_64-linux-gnu-gcc", Sources: []string{"place/encodings.s"}, Flags: []string{"-nostdlib", "-shared"}}
	for name, c := range map[string]struct{ objdump, path string }{
		"zsh":         {forX86, "/usr/bin/zsh"},
		"python":      {forX86, "/usr/bin/python3.11"},
		"postgres":    {forX86, "/usr/lib/postgresql/15/bin/postgres"},
		"glibc":       {forX86, "/usr/lib/x86_64-linux-gnu/libc.so.6"},
		"libm":        {forX86, "/usr/lib/x86_64-linux-gnu/libm.so.6"},
		"libstdc++":   {forX86, "/usr/lib/x86_64-linux-gnu/libstdc++.so.6"},
		"go":          {forX86, fixture.Build(t, fixture.Program{Compiler: "go", Sources: []string{"place/workload/main.go"}})},
		"encodings":   {forX86, fixture.Build(t, encodings)},
		"arm64 glibc": {forARM, "/usr/aarch64-linux-gnu/lib/libc.so.6"},
		"arm64 c++":   {forARM, "/usr/aarch64-linux-gnu/lib/libstdc++.so.6"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			compareWithObjdump(t, c.objdump, c.path)
		})
	}
}

func compareWithObjdump(t *testing.T, objdump, path string) {
	file, err := object.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	machine, text := file.ELF.Machine, file.ELF.Section(".text")
	scanned := map[uint64]uint64{}
	isa.ScanBranches(machine, file.Stored(text), text.Addr, func(source, target uint64) { scanned[source] = target })

	compared, wrong := 0, 0
	disassemble(t, objdump, path, func(l listed) {
		code := file.BytesAt(l.address)
		if machine == elf.EM_X86_64 && code[0] == 0x9b && l.length > 1 {
			// objdump joins fwait to the instruction after it.
			code, l.address, l.length = code[1:], l.address+1, l.length-1
		}
		var inst isa.Inst
		var fault string
		switch {
		case !inst.Decode(machine, code, l.address) || int(inst.Length) != l.length:
			fault = "length"
		case machine == elf.EM_X86_64:
			fault = x86Fault(l, &inst)
		default:
			fault = armFault(l, &inst)
		}
		if fault == "" && (inst.Flow == isa.Call || inst.Flow == isa.Jump || inst.Flow == isa.Branch) {
			fault = branchFault(l, &inst, code, scanned)
		}
		if compared++; fault != "" {
			if wrong++; wrong <= 10 {
				t.Errorf("%#x % x %s: wrong %s in %+v", l.address, code[:l.length], l.text, fault, inst)
			}
		}
	})
	t.Logf("%d instructions, %d wrong", compared, wrong)
	if compared < int(text.Size)/8 {
		t.Errorf("objdump listed only %d instructions in %d bytes", compared, text.Size)
	}
}

func disassemble(t *testing.T, objdump, path string, each func(listed)) {
	command := exec.CommandContext(t.Context(), objdump, "-d", "-z", "-j", ".text", "--insn-width=15", path)
	output, err := command.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if l, ok := parseListed(lines.Bytes()); ok {
			each(l)
		}
	}
	if err := command.Wait(); err != nil {
		t.Fatal(err)
	}
}

var prefixNames = map[string]bool{"lock": true, "rep": true, "repz": true, "repnz": true, "notrack": true, "bnd": true,
	"cs": true, "ds": true, "data16": true, "addr32": true, "rex.W": true}

func parseListed(line []byte) (listed, bool) {
	label, rest, _ := bytes.Cut(line, []byte(":\t"))
	encoded, text, ok := bytes.Cut(rest, []byte("\t"))
	address, err := strconv.ParseUint(string(bytes.TrimSpace(label)), 16, 64)
	if !ok || err != nil || bytes.Contains(text, []byte("(bad)")) || text[0] == '.' {
		return listed{}, false
	}
	l := listed{address: address, length: (len(encoded) - bytes.Count(encoded, []byte(" "))) / 2, text: string(text)}
	plain := l.text
	for _, comment := range []string{" <", " # ", "//"} {
		plain, _, _ = strings.Cut(plain, comment)
	}
	words := strings.Fields(plain)
	for len(words) > 1 && prefixNames[words[0]] {
		l.prefixes, words = append(l.prefixes, words[0]), words[1:]
	}
	l.mnemonic = words[0]
	operands, depth, start := strings.Join(words[1:], ""), 0, 0
	for i, c := range operands + "," {
		switch {
		case c == '(' || c == '[' || c == '{':
			depth++
		case c == ')' || c == ']' || c == '}':
			depth--
		case c == ',' && depth == 0 && i > start:
			l.operands, start = append(l.operands, operands[start:i]), i+1
		}
	}
	return l, true
}

func branchFault(l listed, inst *isa.Inst, code []byte, scanned map[uint64]uint64) string {
	if target, _ := strconv.ParseUint(strings.TrimPrefix(l.operands[len(l.operands)-1], "0x"), 16, 64); target != inst.Target {
		return "target"
	}
	for i := range uint64(l.length) {
		if short, _ := isa.ShortTarget(code[i:], l.address+i); short == inst.Target || scanned[l.address+i] == inst.Target {
			return ""
		}
	}
	if l.mnemonic == "xbegin" {
		return ""
	}
	return "scan"
}

func hasPrefix(s string, prefixes ...string) bool {
	for _, prefix := range prefixes {
		if strings.HasPrefix(s, prefix) {
			return true
		}
	}
	return false
}

func x86Flow(l listed) isa.Flow {
	indirect := len(l.operands) > 0 && l.operands[0][0] == '*'
	switch m := l.mnemonic; {
	case m == "call" && indirect:
		return isa.IndirectCall
	case m == "call":
		return isa.Call
	case m == "jmp" && indirect:
		return isa.IndirectJump
	case m == "jmp":
		return isa.Jump
	case hasPrefix(m, "j", "loop", "xbegin"):
		return isa.Branch
	case m == "ret":
		return isa.Return
	case m == "syscall", m == "int":
		return isa.System
	case m == "hlt", m == "int3", m == "ud2", m == "ud1":
		return isa.Halt
	}
	return isa.Next
}

var x86ReadsOnly = regexp.MustCompile(`^(cmp[bwlq]?|test[bwlq]?|bt[wlq]?|push[wq]?|i?div[bwlq]?|mul[bwlq]?|nop[wl]?|prefetch.*)$`)

func x86Fault(l listed, inst *isa.Inst) string {
	if inst.Flow != x86Flow(l) {
		return "flow"
	}
	mustRefuse := hasPrefix(l.mnemonic, "v", "k", "hlt", "int", "syscall", "andn", "bzhi", "sarx", "shlx", "rorx", "mulx") && !hasPrefix(l.mnemonic, "andnp") ||
		hasPrefix(l.text, "lock", "notrack", "cs ", "ds ", "rep ", "repz cmps", "repnz scas")
	if mustRefuse && inst.Hazard == isa.Harmless {
		return "hazard"
	}
	if inst.Flow != isa.Next || len(l.operands) == 0 || inst.Is(isa.Nop) {
		return ""
	}
	last := l.operands[len(l.operands)-1]
	if hasPrefix(l.mnemonic, "push", "pop") && l.mnemonic != "popcnt" || last == "%rsp" && hasPrefix(l.mnemonic, "add", "sub") && l.operands[0][0] == '$' {
		amount, _ := strconv.ParseUint(strings.TrimPrefix(l.operands[0], "$"), 0, 64)
		want := map[string]int32{"pus": -8, "pop": 8, "add": int32(amount), "sub": -int32(amount)}[l.mnemonic[:3]]
		if inst.StackChange != want && inst.Writes != isa.AllRegisters {
			return "stack change"
		}
	}
	for _, operand := range l.operands {
		_, address, _ := strings.Cut(operand, "(")
		if hasPrefix(address, "%r", "%e", ",") && !hasPrefix(address, "%rsp)", "%rip)") && !hasPrefix(operand, "%fs:") &&
			!hasPrefix(l.mnemonic, "lea", "prefetch") && !inst.Is(isa.MayFault) {
			return "fault"
		}
	}
	register, err := isa.ParseRegister(elf.EM_X86_64, last)
	written := err == nil && (inst.Writes.Has(register.Number) || last == "%rsp" && (inst.StackChange != 0 || l.operands[0] == "$0x0"))
	stored := strings.Contains(last, "(") && !hasPrefix(last, "%st")
	if err == nil && !written || stored && !inst.Is(isa.Stores) {
		if !x86ReadsOnly.MatchString(l.mnemonic) && (l.mnemonic[0] != 'i' || len(l.operands) > 1) {
			return "destination"
		}
	}
	return ""
}

func armFlow(m string) isa.Flow {
	if hasPrefix(m, "b.", "cbz", "cbnz", "tbz", "tbnz") {
		return isa.Branch
	}
	return map[string]isa.Flow{"b": isa.Jump, "bl": isa.Call, "br": isa.IndirectJump, "blr": isa.IndirectCall,
		"ret": isa.Return, "svc": isa.System, "brk": isa.Halt, "udf": isa.Halt}[m]
}

func armFault(l listed, inst *isa.Inst) string {
	m := l.mnemonic
	switch {
	case inst.Flow != armFlow(m):
		return "flow"
	case hasPrefix(m, "ldxr", "ldaxr") != inst.Is(isa.LoadsExclusive), hasPrefix(m, "stxr", "stlxr") != inst.Is(isa.StoresExclusive),
		hasPrefix(m, "ldxr", "ldaxr", "stxr", "stlxr", "svc", "msr", "brk") && inst.Hazard == isa.Harmless:
		return "hazard"
	case inst.Flow != isa.Next || len(l.operands) == 0 || inst.Writes == isa.AllRegisters:
		return ""
	case m == "adr" || m == "adrp":
		if target, _ := strconv.ParseUint(l.operands[1], 16, 64); target != inst.Target {
			return "target"
		}
	}
	destinations := l.operands[:1]
	if hasPrefix(m, "ldp") {
		destinations = l.operands[:2]
	} else if hasPrefix(m, "st", "cmp", "cmn", "ccm", "tst") {
		destinations = nil
	}
	var change int64
	for i, operand := range l.operands {
		base, offset, _ := strings.Cut(strings.Trim(operand, "[]!"), ",")
		if operand[0] != '[' {
			continue
		}
		if base != "sp" && !inst.Is(isa.MayFault) {
			return "fault"
		}
		if i+1 < len(l.operands) {
			offset = l.operands[i+1]
		} else if !strings.HasSuffix(operand, "!") {
			continue
		}
		if base != "sp" {
			destinations = append([]string{base}, destinations...)
			continue
		}
		change, _ = strconv.ParseInt(offset[1:], 0, 64)
	}
	if (m == "add" || m == "sub") && l.operands[0] == "sp" && l.operands[1] == "sp" && l.operands[2][0] == '#' {
		change, _ = strconv.ParseInt(l.operands[2][1:], 0, 64)
		change <<= 12 * (len(l.operands) - 3)
		if destinations = nil; m == "sub" {
			change = -change
		}
	}
	if change != int64(inst.StackChange) {
		return "stack change"
	}
	if hasPrefix(m, "st") && change >= 0 && !inst.Is(isa.Stores) {
		return "store"
	}
	for _, destination := range destinations {
		if register, err := isa.ParseRegister(elf.EM_AARCH64, destination); err == nil && !register.Zero && !inst.Writes.Has(register.Number) {
			return "destination"
		}
	}
	return ""
}
