package unwind

import (
	"bytes"
	"debug/elf"
	"strings"

	"utrace/internal/binary/cfi"
	"utrace/internal/binary/gotable"
	"utrace/internal/reason"
	"utrace/internal/stacks/addrspace"
)

// method is the way from a frame to its caller's.
type method uint8

const (
	byTable        method = iota // as cfa and saved say
	byFramePointer               // there is no table, so the frame pointer is the only hope
	byGoSwitch                   // Go's frame pointer leads back to the goroutine's stack
	outermost
	impossible
)

// rule is a cfi.Row cut down to what changes.
type rule struct {
	method method
	cfa    cfi.Rule
	saved  []savedRegister
	// returnRegister holds the caller's program counter once saved is applied.
	returnRegister int
	// interrupted callers made no call: their program counter is exact.
	interrupted bool
	// signal marks the frame that the kernel made for a signal handler.
	signal bool
	// unsure is set if nothing shows that the function keeps a frame pointer.
	unsure bool
	inGo   bool
	// quick is set if the frame has the usual shape.
	quick *quickRule
	// cut is the reason for impossible.
	cut reason.Code
}

type savedRegister struct {
	number int
	cfi.Rule
}

// The link register of arm64.
const linkRegister = 30

func (u *Unwinder) ruleOf(p *Point) *rule {
	if p.rule == nil {
		p.rule = u.findRule(p.module, p.address)
		p.rule.quick = u.quickRuleOf(p.rule)
	}
	return p.rule
}

func (u *Unwinder) findRule(m *module, address uint64) *rule {
	if m.image.Path == addrspace.Trampolines {
		return &rule{method: impossible, cut: reason.HiddenByReturnProbe}
	}
	var r *rule
	if !m.read(func() { r = u.readRule(m, address) }) {
		return &rule{method: byFramePointer, unsure: true}
	}
	return r
}

func (u *Unwinder) readRule(m *module, address uint64) *rule {
	// A handler returns to the trampoline's first byte, and address is the one before.
	if r := u.signalRule(m.file.BytesAt(address + 1)); r != nil {
		return r
	}
	if table := m.file.GoTable(); table != nil {
		if function, ok := table.FunctionAt(address); ok {
			r := u.goRule(table, function, address)
			r.inGo = true
			return r
		}
	}
	if row, ok := m.file.Frames().Row(address); ok {
		return tableRule(&row)
	}
	return u.lastResort(m, address)
}

// lastResort finds a rule for code that its own file does not describe.
func (u *Unwinder) lastResort(m *module, address uint64) *rule {
	u.debugMutex.Lock()
	defer u.debugMutex.Unlock()
	if frames := m.file.DebugFrames(); frames != nil {
		if row, ok := frames.Row(address); ok {
			return tableRule(&row)
		}
	}
	symbol, named := m.symbolAt(address)
	// The dynamic loader's entry has no unwind info, and calls the constructors.
	const longestEntryStub = 128
	entry := m.file.ELF.Entry
	if entry != 0 && address-entry < longestEntryStub && (!named || symbol.Address == entry || symbol.Size == 0) {
		return &rule{method: outermost}
	}
	sure := named && u.setsFramePointer(m.file.BytesAt(symbol.Address), address-symbol.Address)
	return &rule{method: byFramePointer, unsure: !sure}
}

func tableRule(row *cfi.Row) *rule {
	if row.Registers[row.ReturnRegister].Kind == cfi.Undefined {
		return &rule{method: outermost}
	}
	r := &rule{cfa: row.CFA, returnRegister: row.ReturnRegister, interrupted: row.SignalFrame, signal: row.SignalFrame}
	// The file may be overwritten while the rule lives on.
	r.cfa.Expression = bytes.Clone(r.cfa.Expression)
	for number, saved := range row.Registers {
		if saved.Kind != cfi.Unchanged {
			saved.Expression = bytes.Clone(saved.Expression)
			r.saved = append(r.saved, savedRegister{number, saved})
		}
	}
	return r
}

// frameRule starts a rule for a frame that has grown by size since its entry.
func (u *Unwinder) frameRule(size int64) *rule {
	r := &rule{cfa: cfi.Rule{Kind: cfi.IsRegister, Register: u.abi.StackPointer, Offset: size + u.abi.ReturnAddressSize}}
	if u.machine == elf.EM_AARCH64 {
		r.returnRegister = linkRegister
	} else {
		r.returnRegister = u.abi.ProgramCounter
		r.save(r.returnRegister, -8)
	}
	return r
}

func (r *rule) save(register int, offset int64) {
	r.saved = append(r.saved, savedRegister{register, cfi.Rule{Kind: cfi.AtOffset, Offset: offset}})
}

func (u *Unwinder) goRule(table *gotable.Table, function gotable.Function, address uint64) *rule {
	name := strings.TrimPrefix(function.Name, "runtime.")
	size, ok := table.FrameSize(address)
	// Neither a probe at the entry nor a callback from C has switched stacks.
	switched := function.SwitchesStack && size > 0 && name != "cgocallback"
	switch {
	case name == "sigtramp" && u.machine == elf.EM_X86_64: // The kernel calls it like any handler.
	case function.Outermost, name == "mcall" && switched:
		return &rule{method: outermost}
	case name == "morestack" && address != function.Start:
		return &rule{method: impossible, cut: reason.OtherStack}
	case !ok:
		return &rule{method: impossible, cut: reason.NoUnwindInfo}
	}
	r := u.frameRule(size)
	r.interrupted = name == "sigpanic" || name == "asyncPreempt"
	if size > 0 && u.machine == elf.EM_X86_64 {
		r.save(u.abi.FramePointer, -16)
	} else if size > 0 {
		r.save(linkRegister, -size)
		r.save(u.abi.FramePointer, -size-8)
	}
	if r.interrupted && u.machine == elf.EM_AARCH64 {
		// The runtime faked a call: it pushed the link register, then overwrote it.
		const pushed = 16
		r.returnRegister = u.abi.ProgramCounter
		r.saved = append(r.saved, savedRegister{u.abi.StackPointer, cfi.Rule{Kind: cfi.IsOffset, Offset: pushed}})
		if size > 0 {
			r.save(r.returnRegister, -size)
		} else {
			inLink := cfi.Rule{Kind: cfi.IsRegister, Register: linkRegister}
			r.saved = append(r.saved, savedRegister{r.returnRegister, inLink})
		}
		r.save(linkRegister, 0)
	}
	if switched {
		r.method = byGoSwitch
		r.cfa.Register, r.cfa.Offset = u.abi.FramePointer, 16
		if u.machine == elf.EM_AARCH64 {
			r.cfa.Offset = size + 8
		}
	}
	return r
}

// signalRule recognises the code that ends a signal handler. Its frame is the
// kernel's, the same everywhere, but only some C libraries describe it.
func (u *Unwinder) signalRule(code []byte) *rule {
	const (
		x86Return = "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05" // mov $15, %rax; syscall
		armReturn = "\x68\x11\x80\xd2\x01\x00\x00\xd4"     // mov x8, #139; svc #0
		// Where the interrupted registers lie, from the stack pointer.
		x86Registers, armRegisters = 40, 312
	)
	r := &rule{
		cfa:            cfi.Rule{Kind: cfi.IsRegister, Register: u.abi.StackPointer},
		returnRegister: u.abi.ProgramCounter, interrupted: true, signal: true,
	}
	switch {
	case u.machine == elf.EM_X86_64 && bytes.HasPrefix(code, []byte(x86Return)):
		for i, register := range []int{8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7, 16} {
			r.save(register, x86Registers+8*int64(i))
		}
	case u.machine == elf.EM_AARCH64 && bytes.HasPrefix(code, []byte(armReturn)):
		for register := range cfi.Registers {
			r.save(register, armRegisters+8*int64(register))
		}
	default:
		return nil
	}
	return r
}

// setsFramePointer reports whether a function points the frame pointer at its
// own frame within its first few bytes, and before offset.
func (u *Unwinder) setsFramePointer(code []byte, offset uint64) bool {
	const longestPrologue = 32
	instruction := "\x48\x89\xe5" // mov %rsp, %rbp
	if u.machine == elf.EM_AARCH64 {
		instruction = "\xfd\x03\x00\x91" // mov x29, sp
	}
	return bytes.Contains(code[:min(uint64(len(code)), offset, longestPrologue)], []byte(instruction))
}
