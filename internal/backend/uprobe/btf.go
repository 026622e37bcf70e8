package uprobe

import (
	"fmt"
	"slices"

	"github.com/cilium/ebpf/btf"
)

// configureOffsets tells the program where the kernel keeps what it reads there.
// This is the only use of the kernel's BTF, which is slow to load.
func configureOffsets(b *blueprint, t *tables) error {
	var kernel *btf.Spec
	for _, wanted := range [...]struct {
		op               sampleOp
		setting, purpose string
		path             []string
	}{
		{sampleOpOP_THREAD_POINTER, sampleVarThreadPointerOffset, "a thread-local",
			slices.Concat([]string{"task_struct"}, threadPointerPath)},
		{sampleOpOP_PROGRAM_CODE, sampleVarSpaceOffset, "another file's global", []string{"task_struct", "mm"}},
		{sampleOpOP_PROGRAM_CODE, sampleVarCodeOffset, "another file's global", []string{"mm_struct", "start_code"}},
	} {
		if !t.uses(wanted.op) {
			continue
		}
		var err error
		if kernel == nil {
			kernel, err = btf.LoadKernelSpec()
		}
		if err == nil {
			b.settings[wanted.setting], err = offsetOf(kernel, wanted.path[0], wanted.path[1:])
		}
		if err != nil {
			return fmt.Errorf("reading %s takes the kernel's BTF: %w", wanted.purpose, err)
		}
	}
	return nil
}

func offsetOf(kernel *btf.Spec, structName string, path []string) (uint32, error) {
	var holder *btf.Struct
	if err := kernel.TypeByName(structName, &holder); err != nil {
		return 0, err
	}
	var offset uint32
	for _, name := range path {
		member, found := memberOf(holder, name)
		if !found {
			return 0, fmt.Errorf("%s has no member %s", structName, name)
		}
		offset += member.Offset.Bytes()
		holder, _ = btf.As[*btf.Struct](member.Type)
	}
	return offset, nil
}

// memberOf also looks in members that have no name.
func memberOf(holder *btf.Struct, name string) (btf.Member, bool) {
	if holder == nil {
		return btf.Member{}, false
	}
	for _, member := range holder.Members {
		if member.Name == name {
			return member, true
		}
		if inner, _ := btf.As[*btf.Struct](member.Type); member.Name == "" {
			if found, ok := memberOf(inner, name); ok {
				found.Offset += member.Offset
				return found, true
			}
		}
	}
	return btf.Member{}, false
}
