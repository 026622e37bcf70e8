package procfs

import (
	"encoding/binary"
	"os"
)

// HasCopiedPage reports whether a process has a copy of its own of the page at
// any of the addresses. In a file's code, that is what a breakpoint causes. It
// takes no more privilege than reading the maps does.
func HasCopiedPage(tid int, addresses []uint64) bool {
	pagemap, err := os.Open(File(tid, "pagemap"))
	if err != nil {
		return false
	}
	defer pagemap.Close()
	const present, swapped, ofFile = 1 << 63, 1 << 62, 1 << 61
	for _, address := range addresses {
		var entry [8]byte
		_, _ = pagemap.ReadAt(entry[:], int64(address/uint64(os.Getpagesize()))*int64(len(entry)))
		if flags := binary.NativeEndian.Uint64(entry[:]); flags&(present|swapped) != 0 && flags&ofFile == 0 {
			return true
		}
	}
	return false
}
