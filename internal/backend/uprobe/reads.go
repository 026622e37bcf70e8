package uprobe

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"golang.org/x/sys/unix"

	"utrace/internal/backend"
)

// configureReads settles how the program reads the target's memory, and the kernel's.
func (t *sampling) configureReads(b *blueprint) error {
	offsets := &offsets{noCache: t.options.NoCache}
	defer offsets.save()
	// Calls and loops are told apart by a goroutine's stack bounds, or a return address.
	readsMemory := t.tables.pairsCalls || t.tables.hasLoops || t.options.Stacks != backend.NoStacks ||
		t.tables.uses(sampleOpOP_LOAD, sampleOpOP_STORE_STRING, sampleOpOP_STORE_CHARS, sampleOpOP_STORE_COUNTED) ||
		t.tables.goPrograms != nil
	// Without knowing where a page comes from, it is not safe to wait for it.
	maySleep := readsMemory && canReadKernel(unix.BPF_F_SLEEPABLE) && configureMappings(b.settings, offsets) == nil
	allowSleep(b.Programs[sampleProgOnHit], maySleep)
	b.settings[sampleVarMaySleep] = bit[uint32](maySleep)
	t.reasons = newOutcomeReasons(maySleep)
	if maySleep && t.tables.pairsCalls {
		// A kernel without scheduler statistics leaves it at 0.
		b.settings[sampleVarRunDelayOffset], _ = offsets.of("task_struct.sched_info.run_delay")
	}
	return configureValueOffsets(b, t.tables, offsets)
}

// CanSleep reports whether programs may wait for a page to be read in.
func CanSleep() bool {
	return canReadKernel(unix.BPF_F_SLEEPABLE) && configureMappings(map[string]any{}, &offsets{}) == nil
}

// CanReadKernel is false under the lockdown that keeps kernel memory confidential.
func CanReadKernel() bool { return canReadKernel(0) }

func canReadKernel(programFlags uint32) bool {
	program, err := trivialProgram(ebpf.AttachNone, programFlags,
		asm.Mov.Reg(asm.R1, asm.RFP), asm.Add.Imm(asm.R1, -8), asm.Mov.Imm(asm.R2, 8), asm.Mov.Imm(asm.R3, 0),
		asm.FnProbeReadKernel.Call())
	return err == nil && program.Close() == nil
}

// configureMappings serves bpf/read.h.
func configureMappings(settings map[string]any, offsets *offsets) (err error) {
	for setting, member := range map[string]string{
		sampleVarMappingEndOffset: "vm_area_struct.vm_end",
		sampleVarUserfaultOffset:  "vm_area_struct.vm_userfaultfd_ctx",
		sampleVarFileOffset:       "vm_area_struct.vm_file",
		sampleVarInodeOffset:      "file.f_inode",
		sampleVarFileSystemOffset: "inode.i_sb",
		sampleVarMagicOffset:      "super_block.s_magic",
	} {
		if settings[setting], err = offsets.of(member); err != nil {
			return err
		}
	}
	return nil
}

func configureValueOffsets(b *blueprint, t *tables, offsets *offsets) (err error) {
	for _, wanted := range [...]struct {
		op                       sampleOp
		setting, purpose, member string
	}{
		{sampleOpOP_THREAD_POINTER, sampleVarThreadPointerOffset, "a thread-local",
			"task_struct." + strings.Join(threadPointerPath, ".")},
		{sampleOpOP_PROGRAM_CODE, sampleVarSpaceOffset, "another file's global", "task_struct.mm"},
		{sampleOpOP_PROGRAM_CODE, sampleVarCodeOffset, "another file's global", "mm_struct.start_code"},
	} {
		if !t.uses(wanted.op) {
			continue
		}
		if b.settings[wanted.setting], err = offsets.of(wanted.member); err != nil {
			return fmt.Errorf("reading %s takes the kernel's BTF: %w", wanted.purpose, err)
		}
	}
	return nil
}

func allowSleep(program *ebpf.ProgramSpec, allowed bool) {
	if allowed {
		program.Flags |= unix.BPF_F_SLEEPABLE
		return
	}
	// The verifier objects to a helper that sleeps even where it is never reached.
	sleepers := []int64{int64(asm.FnCopyFromUser), int64(asm.FnCopyFromUserTask)}
	for i := range program.Instructions {
		if call := &program.Instructions[i]; call.IsBuiltinCall() && slices.Contains(sleepers, call.Constant) {
			call.Constant = int64(asm.FnProbeReadUser)
		}
	}
}
