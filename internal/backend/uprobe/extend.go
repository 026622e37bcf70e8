package uprobe

import (
	"fmt"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"

	"utrace/internal/backend"
)

// extension is the program loaded once more, with another scope and the same
// maps. A run that never needs it does not pay for its tables or its verifying.
type extension struct {
	membership
	linker *linker
}

func (t *tracer) Extend(scope backend.Scope) (backend.Extension, error) {
	// The first load has left out the programs that it did not need.
	whole, err := t.program.spec()
	if err != nil {
		return nil, err
	}
	b := &blueprint{CollectionSpec: t.blueprint.Copy(), settings: map[string]any{}}
	for _, hook := range hooks {
		b.Programs[hook.program] = whole.Programs[hook.program]
	}
	configureScope(b, scope)
	if !scope.Members {
		delete(b.Programs, sampleProgOnHit)
	}
	for name, value := range b.settings {
		if err := b.Variables[name].Set(value); err != nil {
			return nil, err
		}
	}
	shared := map[string]*ebpf.Map{}
	for name, m := range t.objects.Maps {
		if name != ".rodata" && name != sampleMapRoots && name != sampleMapTasks {
			shared[name] = m
		}
	}
	objects, err := ebpf.NewCollectionWithOptions(b.CollectionSpec, ebpf.CollectionOptions{MapReplacements: shared})
	if err != nil {
		return nil, fmt.Errorf("the kernel refused the BPF program: %w", err)
	}
	e := &extension{linker: t.linker}
	t.membership.adopt(e)
	return e, e.open(objects)
}

func (e *extension) AdmitAttached(pid int) error { return e.admit(pid, kernelNow()|hasOwnLinks) }

func (e *extension) AttachAll() error {
	_, err := e.linker.attachWith(e.objects, backend.AllProcesses, func(b *batch) bool {
		return !e.linker.isStub(b.probes[0])
	})
	return err
}

// LinksOutliveMainThread reports whether a multi link to a process still counts
// when its main thread has exited. Before Linux 6.12 it compares that thread's
// address space, and only running such a process would show the difference.
func LinksOutliveMainThread() bool {
	var name unix.Utsname
	var major, minor int
	_ = unix.Uname(&name)
	_, _ = fmt.Sscanf(unix.ByteSliceToString(name.Release[:]), "%d.%d", &major, &minor)
	return major > 6 || major == 6 && minor >= 12
}
