package uprobe

import (
	"fmt"
	"unsafe"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"
)

// mapping is the live memory of an array map.
type mapping[Element any] []Element

func mapArray[Element any](array *ebpf.Map) (mapping[Element], error) {
	size := uintptr(array.MaxEntries()) * uintptr(array.ValueSize())
	start, err := unix.MmapPtr(array.FD(), 0, nil, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, fmt.Errorf("cannot map %v: %w", array, err)
	}
	return unsafe.Slice((*Element)(start), array.MaxEntries()), nil
}

func (m mapping[Element]) unmap() {
	if len(m) > 0 {
		_ = unix.MunmapPtr(unsafe.Pointer(&m[0]), uintptr(len(m))*unsafe.Sizeof(m[0]))
	}
}

func fillArray[Element any](array *ebpf.Map, elements []Element) error {
	memory, err := mapArray[Element](array)
	copy(memory, elements)
	memory.unmap()
	return err
}
