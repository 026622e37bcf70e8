package unwind

import (
	"debug/elf"
	"runtime/debug"
	"slices"

	"utrace/internal/binary"
	"utrace/internal/binary/object"
	"utrace/internal/dwarf/debuginfo"
	"utrace/internal/plan"
	"utrace/internal/stacks/addrspace"
)

// module is what is known of one mapped file, wherever it is loaded.
type module struct {
	image *addrspace.Image
	// file is nil if it is of no use. It is used only within read.
	file *binary.File
	// segments are the loadable ones.
	segments []elf.ProgHeader
	points   map[uint64]*Point
	// symbols is built when it is first needed.
	symbols symbolIndex
}

// Point is an instruction of a module: one that was probed or interrupted, or
// the last byte of a call.
type Point struct {
	number  uint32
	module  *module
	address uint64
	rule    *rule
	// named is set for the point of a site.
	named *plan.NamedPlace
	// frames are the numbers of its described frames, innermost first.
	frames []uint32
}

func (u *Unwinder) module(image *addrspace.Image) *module {
	if m := u.modules[image]; m != nil {
		return m
	}
	m := &module{image: image, points: map[uint64]*Point{}}
	u.modules[image] = m
	if image.Root != "" {
		u.searchRoot(image.Root)
	}
	file := image.File()
	if file == nil || file.ELF.Machine != u.machine {
		return m
	}
	m.file = binary.New(file, u.finder)
	for _, p := range file.ELF.Progs {
		if p.Type == elf.PT_LOAD {
			m.segments = append(m.segments, p.ProgHeader)
		}
	}
	return m
}

// searchRoot has debug files sought in a container too.
func (u *Unwinder) searchRoot(root string) {
	u.debugMutex.Lock()
	defer u.debugMutex.Unlock()
	if !slices.Contains(u.finder.Roots, root) {
		u.finder.Roots = append(u.finder.Roots, root)
	}
}

// needsSource is false for Go code, whose own table is quicker to read than DWARF.
func (m *module) needsSource(address uint64) bool {
	if m.file.GoTable() == nil {
		return true
	}
	_, isGo := m.file.GoTable().FunctionAt(address)
	return !isGo
}

// source is the module's DWARF, or nil. It uses no network: a stack passes through
// files that nobody asked about.
func (m *module) source() *debuginfo.Data {
	data, _ := m.file.DebugInfo(binary.OnDisk)
	return data
}

// unload gives back the memory that describing took, for the next file to use.
func (m *module) unload() {
	if m.file.Unload() {
		m.symbols = nil
		debug.FreeOSMemory()
	}
}

// read calls use if the module's file is as it was mapped, and reports whether it
// stayed so. A build can overwrite a program at any moment.
func (m *module) read(use func()) bool {
	if m.file == nil || m.image.File() == nil {
		return false
	}
	return object.Reading(func() error { use(); return nil }) == nil && m.image.File() != nil
}

// linkAddress gives the file offset if no segment holds address, and address
// itself if there is no file.
func (m *module) linkAddress(mapping *addrspace.Mapping, address uint64) uint64 {
	if mapping.Inode == 0 && m.file == nil {
		return address
	}
	offset := address - mapping.Start + mapping.Offset
	for _, segment := range m.segments {
		if segment.Flags&elf.PF_X != 0 && offset-segment.Off < segment.Filesz {
			return segment.Vaddr + offset - segment.Off
		}
	}
	return offset
}

// base is the link-time address of the file's first byte.
func (m *module) base() uint64 {
	if len(m.segments) == 0 {
		return 0
	}
	return m.segments[0].Vaddr - m.segments[0].Off
}
