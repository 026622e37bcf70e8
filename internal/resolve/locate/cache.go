package locate

import (
	"bytes"
	"debug/elf"
	"os"

	"utrace/internal/binary/cursor"
	"utrace/internal/binary/isa"
)

// loaderCache is glibc's ld.so.cache, from its header on.
type loaderCache struct{ data []byte }

const cacheMagic = "glibc-ld.so.cache1.1"

func readLoaderCache() *loaderCache {
	data, _ := os.ReadFile("/etc/ld.so.cache") // musl has none
	return parseLoaderCache(data)
}

// parseLoaderCache passes over the older table that may come first.
func parseLoaderCache(data []byte) *loaderCache {
	start := bytes.Index(data, []byte(cacheMagic))
	if start < 0 {
		return &loaderCache{}
	}
	return &loaderCache{data[start:]}
}

// paths returns, for each wanted name, the first library for this machine and
// its builds for newer processors.
func (lc *loaderCache) paths(wanted func(base string) bool) []string {
	const (
		headerSize, entrySize = 48, 24
		machineMask           = 0xff00
	)
	machine := uint32(0x0300)
	if isa.Host == elf.EM_AARCH64 {
		machine = 0x0a00
	}
	c := cursor.At(lc.data, uint64(len(cacheMagic)))
	count := uint64(c.U32())
	c.Seek(headerSize)
	var paths []string
	settled := map[string]bool{}
	for entries := c.Take(count * entrySize); entries.More(); {
		flags := entries.U32()
		name, path := cursor.At(lc.data, uint64(entries.U32())), cursor.At(lc.data, uint64(entries.U32()))
		entries.Skip(4)
		capabilities := entries.U64()
		if base := name.CString(); flags&machineMask == machine && wanted(base) && !settled[base] {
			paths = append(paths, path.CString())
			settled[base] = capabilities == 0
		}
	}
	return paths
}
