package uprobe

import (
	"fmt"
	"strings"

	"github.com/cilium/ebpf/btf"
)

const offsetsFile = "kernel-offsets"

// offsets knows where the kernel keeps the members of its structures. They come
// from its BTF, which is slow to load, and so are cached until the next boot.
type offsets struct {
	known map[string]uint32
	// kernel is loaded for the first that is not known.
	kernel  *btf.Spec
	noCache bool
}

// of takes a path such as "file.f_inode". It gives 0 for a member that this
// kernel's configuration has left empty.
func (o *offsets) of(path string) (offset uint32, err error) {
	if o.known == nil && (o.noCache || !recallForBoot(offsetsFile, &o.known) || o.known == nil) {
		o.known = map[string]uint32{}
	}
	if offset, found := o.known[path]; found {
		return offset, nil
	}
	if o.kernel == nil {
		if o.kernel, err = btf.LoadKernelSpec(); err != nil {
			return 0, err
		}
	}
	names := strings.Split(path, ".")
	var outermost *btf.Struct
	if err := o.kernel.TypeByName(names[0], &outermost); err != nil {
		return 0, err
	}
	var holder btf.Type = outermost
	for _, name := range names[1:] {
		member, found := memberOf(holder, name)
		if !found {
			return 0, fmt.Errorf("%s has no member %s", names[0], name)
		}
		offset += member.Offset.Bytes()
		holder = member.Type
	}
	if size, err := btf.Sizeof(holder); err == nil && size == 0 {
		offset = 0
	}
	o.known[path] = offset
	return offset, nil
}

func (o *offsets) save() {
	if o.kernel != nil && !o.noCache {
		saveForBoot(offsetsFile, o.known)
	}
}

// memberOf also looks in members that have no name.
func memberOf(holder btf.Type, name string) (btf.Member, bool) {
	var members []btf.Member
	switch holder := btf.UnderlyingType(holder).(type) {
	case *btf.Struct:
		members = holder.Members
	case *btf.Union:
		members = holder.Members
	}
	for _, member := range members {
		if member.Name == name {
			return member, true
		}
		if member.Name == "" {
			if found, ok := memberOf(member.Type, name); ok {
				found.Offset += member.Offset
				return found, true
			}
		}
	}
	return btf.Member{}, false
}
