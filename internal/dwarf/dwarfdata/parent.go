package dwarfdata

import (
	"debug/dwarf"
	"sort"
)

// container says that the entries from offset on lie directly in entry, up to
// the next container's offset.
type container struct {
	offset uint64
	entry  Entry
}

// IsNamespace reports whether entries of this kind qualify the names in them.
func IsNamespace(tag dwarf.Tag) bool {
	switch tag {
	case dwarf.TagNamespace, dwarf.TagStructType, dwarf.TagClassType, dwarf.TagUnionType, dwarf.TagEnumerationType:
		return true
	}
	return false
}

// Container returns the namespace, type or function in which the entry stands.
func (e Entry) Container() Entry {
	if !e.Exists() {
		return Entry{}
	}
	list := e.Unit.listContainers()
	return list[sort.Search(len(list), func(i int) bool { return list[i].offset > e.fields })-1].entry
}

func (u *Unit) listContainers() []container {
	if u.containers != nil {
		return u.containers
	}
	list := []container{{}}
	open := []Entry{{}} // by depth
	u.Root().Walk(func(e Entry, depth int) bool {
		inside := open[depth-1]
		if list[len(list)-1].entry != inside {
			list = append(list, container{e.fields, inside})
		}
		if IsNamespace(e.Tag()) || e.Tag() == dwarf.TagSubprogram {
			inside = e
		}
		open = append(open[:depth], inside)
		return true
	})
	u.containers = list
	return list
}
