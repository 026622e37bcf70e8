package uprobe

import (
	"fmt"
	"slices"

	"github.com/cilium/ebpf/btf"
)

// threadPointerOffset is the only use of the kernel's BTF, which is slow to load.
func threadPointerOffset() (uint32, error) {
	kernel, err := btf.LoadKernelSpec()
	if err != nil {
		return 0, err
	}
	var holder *btf.Struct
	if err := kernel.TypeByName("task_struct", &holder); err != nil {
		return 0, err
	}
	var offset uint32
	for _, name := range threadPointerPath {
		i := -1
		if holder != nil {
			i = slices.IndexFunc(holder.Members, func(m btf.Member) bool { return m.Name == name })
		}
		if i < 0 {
			return 0, fmt.Errorf("task_struct has no member %s", name)
		}
		offset += holder.Members[i].Offset.Bytes()
		holder, _ = btf.As[*btf.Struct](holder.Members[i].Type)
	}
	return offset, nil
}
