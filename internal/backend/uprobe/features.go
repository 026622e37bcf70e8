package uprobe

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"golang.org/x/sys/unix"

	"utrace/internal/backend"
)

const uprobeSource = "/sys/bus/event_source/devices/uprobe/type"

// ChooseLinks returns the kind to use, or why none will work.
func ChooseLinks(wanted backend.LinkKind) (backend.LinkKind, error) {
	if wanted != backend.AutoLinks && wanted != backend.MultiLinks && wanted != backend.PerfLinks {
		return "", fmt.Errorf("--attach takes auto, multi or perf, not %q", wanted)
	}
	if err := CheckPrograms(); err != nil {
		return "", err
	}
	if wanted != backend.PerfLinks {
		err := CheckMultiLinks()
		if err == nil {
			return backend.MultiLinks, nil
		}
		if wanted == backend.MultiLinks {
			return "", fmt.Errorf("%w; use --attach=perf", err)
		}
	}
	return backend.PerfLinks, CheckPerfLinks()
}

// CheckPrograms reports whether this process can load tracing programs at all.
func CheckPrograms() error {
	program, err := trivialProgram(ebpf.AttachNone, 0, asm.FnGetAttachCookie.Call())
	switch {
	case errors.Is(err, unix.EPERM):
		return denied(unix.CAP_BPF, unix.CAP_PERFMON)
	case errors.Is(err, unix.ENOSYS):
		return errors.New("this kernel has no BPF (CONFIG_BPF_SYSCALL)")
	case err != nil:
		return fmt.Errorf("this kernel cannot run tracing programs with attach cookies; "+
			"utrace needs Linux 5.15 with CONFIG_BPF_EVENTS: %w", err)
	}
	return program.Close()
}

// CheckMultiLinks reports why uprobe_multi links cannot be used, if they cannot.
func CheckMultiLinks() error {
	absent := errors.New("this kernel has no uprobe_multi links (they came with Linux 6.6)")
	program, err := trivialProgram(ebpf.AttachTraceUprobeMulti, 0)
	if err != nil {
		return absent
	}
	defer program.Close()
	// A kernel that knows these links gets as far as refusing a folder.
	request := linkRequest{path: "/", offsets: []uint64{0}, semaphores: []uint64{0}, cookies: []uint64{0}}
	if _, err := request.createMulti(program, 0); !errors.Is(err, unix.EBADF) {
		return absent
	}
	// The fix for counting only one thread of a process (46ba0e49b642) also
	// made a negative pid invalid.
	if _, err := request.createMulti(program, -1); !errors.Is(err, unix.EINVAL) {
		return errors.New("this kernel's uprobe_multi links miss all threads but the first")
	}
	return nil
}

// CheckPerfLinks reports why uprobe perf events cannot be used, if they cannot.
func CheckPerfLinks() error {
	_, err := openUprobeEvent("/", 0, 0, false, os.Getpid())
	switch {
	case errors.Is(err, unix.EACCES), errors.Is(err, unix.EPERM):
		return fmt.Errorf("perf links: %w", denied(unix.CAP_SYS_ADMIN))
	case errors.Is(err, os.ErrNotExist):
		return fmt.Errorf("perf links need %s: mount sysfs, or use a kernel with CONFIG_UPROBE_EVENTS", uprobeSource)
	}
	return nil
}

var uprobeEventType = sync.OnceValues(func() (uint64, error) {
	text, err := os.ReadFile(uprobeSource)
	if err != nil {
		return 0, err
	}
	return strconv.ParseUint(strings.TrimSpace(string(text)), 10, 32)
})

// anyKernelVersion fills a field that kernels have ignored since 5.0. Left at 0,
// the library looks it up in /proc/self/mem, which is closed to a program that
// has gained capabilities from its file.
const anyKernelVersion = 1

func trivialProgram(attach ebpf.AttachType, flags uint32, body ...asm.Instruction) (*ebpf.Program, error) {
	return ebpf.NewProgramWithOptions(&ebpf.ProgramSpec{
		Type:          ebpf.Kprobe,
		AttachType:    attach,
		Flags:         flags,
		KernelVersion: anyKernelVersion,
		License:       "Dual MIT/GPL",
		Instructions:  append(body, asm.Mov.Imm(asm.R0, 0), asm.Return()),
	}, ebpf.ProgramOptions{LogDisabled: true})
}
