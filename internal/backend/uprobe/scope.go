package uprobe

import (
	"errors"
	"fmt"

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

func (t *Tracer) configureScope(spec *ebpf.CollectionSpec, values settings) {
	if !SeesAllPIDs() {
		namespace := pidNamespace()
		const kernelMinorBits = 20
		values[sampleVarNamespaceDevice] = uint64(unix.Major(namespace.Dev))<<kernelMinorBits | uint64(unix.Minor(namespace.Dev))
		values[sampleVarNamespaceInode] = namespace.Ino
	}
	scope := t.options.Scope
	values[sampleVarOnlyMembers] = bit[uint32](scope.Members)
	values[sampleVarFollowChildren] = bit[uint32](scope.Follow)
	values[sampleVarOnlyCgroup] = scope.Cgroup
	if scope.Members || scope.Watch {
		spec.Maps[sampleMapRoots].MaxEntries = maxRoots
	}
	if scope.Follow {
		spec.Maps[sampleMapTasks].MaxEntries = maxTasks
	}
	for name, needed := range map[string]bool{
		sampleProgTaskBorn:   scope.Follow || scope.Watch,
		sampleProgTaskEnded:  scope.Follow,
		sampleProgTaskExeced: scope.Watch,
	} {
		if !needed {
			delete(spec.Programs, name)
		}
	}
}

// hookTasks attaches to raw tracepoints, which need no tracefs.
func (t *Tracer) hookTasks() error {
	for _, hook := range [][2]string{
		{sampleProgTaskEnded, "sched_process_exit"},
		{sampleProgTaskBorn, "task_newtask"},
		{sampleProgTaskExeced, "sched_process_exec"},
	} {
		program := t.objects.Programs[hook[0]]
		if program == nil {
			continue
		}
		attached, err := link.AttachRawTracepoint(link.RawTracepointOptions{Name: hook[1], Program: program})
		if err != nil {
			return fmt.Errorf("cannot watch for new processes: %w", err)
		}
		t.hooks = append(t.hooks, attached)
	}
	return nil
}

// Admit makes a process a member of the scope.
func (t *Tracer) Admit(pid int) error {
	if err := t.objects.Maps[sampleMapRoots].Put(uint32(pid), backend.Now()); err != nil {
		return fmt.Errorf("cannot trace more than %d processes that already run: %w", maxRoots, err)
	}
	return nil
}

// Dismiss forgets a process that has ended, since its pid may be reused.
func (t *Tracer) Dismiss(pid int) {
	_ = t.objects.Maps[sampleMapRoots].Delete(uint32(pid))
}

// Escapes needs Scope.Watch or Scope.Follow.
func (t *Tracer) Escapes() (escapes backend.Escapes, err error) {
	err = errors.Join(
		t.objects.Variables[sampleVarUnfollowedChildren].Get(&escapes.Children),
		t.objects.Variables[sampleVarThreadExecs].Get(&escapes.ThreadExecs),
	)
	return escapes, err
}

// HasDescendants reports whether a task that was followed still runs.
func (t *Tracer) HasDescendants() bool {
	var task, outsiderSince uint64
	for entries := t.objects.Maps[sampleMapTasks].Iterate(); entries.Next(&task, &outsiderSince); {
		if outsiderSince == 0 {
			return true
		}
	}
	return false
}
