package uprobe

import (
	"errors"
	"fmt"
	"sync"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"
	"golang.org/x/sys/unix"

	"utrace/internal/backend"
)

const (
	// initialPIDNamespace is the inode number that the kernel fixes for it.
	initialPIDNamespace = 0xEFFFFFFC
	maxRoots            = 1 << 13
	maxTasks            = 1 << 16
	// hasOwnLinks and outsider are OWN_LINKS and OUTSIDER of bpf/scope.h.
	hasOwnLinks = 1
	outsider    = 2
)

// pidNamespace is the initial one on a kernel without namespaces.
func pidNamespace() unix.Stat_t {
	namespace := unix.Stat_t{Ino: initialPIDNamespace}
	_ = unix.Stat("/proc/self/ns/pid", &namespace)
	return namespace
}

// SeesAllPIDs is false inside a pid namespace, where programs can learn the
// pids of that namespace's own tasks only, and not of those below it.
func SeesAllPIDs() bool { return pidNamespace().Ino == initialPIDNamespace }

// membership is the user-space side of bpf/scope.h: it knows whose hits count.
type membership struct {
	objects *ebpf.Collection
	hooks   []link.Link

	mutex      sync.Mutex
	extensions []*extension
}

// hooks are the programs on raw tracepoints, which need no tracefs. The end of a
// task must be seen before its birth is.
var hooks = []struct {
	program, tracepoint string
	isNeeded            func(backend.Scope) bool
}{
	{sampleProgTaskEnded, "sched_process_exit", func(s backend.Scope) bool { return s.Follow }},
	{sampleProgTaskBorn, "task_newtask", func(s backend.Scope) bool { return s.Follow || s.Watch }},
	{sampleProgTaskExeced, "sched_process_exec", func(s backend.Scope) bool { return s.Watch }},
	{sampleProgSignalDelivered, "signal_deliver", func(s backend.Scope) bool { return s.Faults }},
}

func configureScope(b *blueprint, scope backend.Scope) {
	if !SeesAllPIDs() {
		namespace := pidNamespace()
		const kernelMinorBits = 20
		major, minor := uint64(unix.Major(namespace.Dev)), uint64(unix.Minor(namespace.Dev))
		b.settings[sampleVarNamespaceDevice] = major<<kernelMinorBits | minor
		b.settings[sampleVarNamespaceInode] = namespace.Ino
	}
	b.settings[sampleVarOnlyMembers] = bit[uint32](scope.Members)
	b.settings[sampleVarWatchMembers] = bit[uint32](scope.Watch)
	b.settings[sampleVarFollowChildren] = bit[uint32](scope.Follow)
	b.settings[sampleVarOnlyCgroup] = scope.Cgroup
	if scope.Members || scope.Watch {
		b.resize(sampleMapRoots, maxRoots)
	}
	if scope.Follow {
		b.resize(sampleMapTasks, maxTasks)
	}
	for _, hook := range hooks {
		if !hook.isNeeded(scope) {
			delete(b.Programs, hook.program)
		}
	}
}

func (m *membership) open(objects *ebpf.Collection) error {
	m.objects = objects
	for _, hook := range hooks {
		program := m.objects.Programs[hook.program]
		if program == nil {
			continue
		}
		attached, err := link.AttachRawTracepoint(link.RawTracepointOptions{Name: hook.tracepoint, Program: program})
		if err != nil {
			return fmt.Errorf("cannot watch for new processes: %w", err)
		}
		m.hooks = append(m.hooks, attached)
	}
	return nil
}

func (m *membership) close() {
	for _, hook := range m.hooks {
		_ = hook.Close()
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	for _, e := range m.extensions {
		e.close()
		e.objects.Close()
	}
}

func (m *membership) adopt(e *extension) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.extensions = append(m.extensions, e)
}

// Admit makes a process a member of the scope.
func (m *membership) Admit(pid int) error { return m.admit(pid, kernelNow()&^hasOwnLinks) }

func (m *membership) admit(pid int, admission uint64) error {
	if err := m.objects.Maps[sampleMapRoots].Put(uint32(pid), admission); err != nil {
		return fmt.Errorf("cannot trace more than %d processes that already run: %w", maxRoots, err)
	}
	return nil
}

// Dismiss forgets a process that has ended, since its pid may be reused.
func (m *membership) Dismiss(pid int) {
	_ = m.objects.Maps[sampleMapRoots].Delete(uint32(pid))
}

// Escapes needs Scope.Watch or Scope.Follow.
func (m *membership) Escapes() (escapes backend.Escapes, err error) {
	err = errors.Join(
		m.objects.Variables[sampleVarUnfollowedChildren].Get(&escapes.Children),
		m.objects.Variables[sampleVarThreadExecs].Get(&escapes.ThreadExecs),
	)
	return escapes, err
}

// HandledFaults needs Scope.Faults.
func (m *membership) HandledFaults() (faults uint64, err error) {
	err = m.objects.Variables[sampleVarHandledFaults].Get(&faults)
	return faults, err
}

// HasDescendants reports whether a task that was followed still runs.
func (m *membership) HasDescendants() bool {
	var task, standing uint64
	for entries := m.objects.Maps[sampleMapTasks].Iterate(); entries.Next(&task, &standing); {
		if standing < outsider {
			return true
		}
	}
	return false
}

// kernelNow reads the clock that the programs see.
func kernelNow() uint64 { return backend.Now() - backend.ClockOffset() }
