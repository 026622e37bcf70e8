// Package object reads ELF files: segments, symbols and notes. A file is opened
// once and probed through that descriptor, because uprobes follow the inode.
//
// debug/elf reads the headers only. It needs section headers for symbols, which the
// loader does not, and takes 13 ms for the 52,000 of libLLVM 19, against 6 ms.
package object

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// ErrNotELF is wrapped by Open's error for a file of another format.
var ErrNotELF = errors.New("not an ELF file")

// File is an open 64-bit little-endian ELF file. Byte slices that it returns
// point into its mapping: they are valid until Close, and are read within Reading.
// Strings never do.
type File struct {
	// Path is the name to show; it may not lead to the file any more.
	Path string
	ELF  *elf.File

	descriptor *os.File
	opened     os.FileInfo
	data       []byte
	symbols    func() []Symbol
	// dynamicNames is read when a symbol or a slot first needs it.
	dynamicNames func() stringTable
}

// Open opens and maps the file at path.
func Open(path string) (*File, error) {
	// Without O_NONBLOCK a FIFO would hang the open.
	descriptor, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	return FromDescriptor(descriptor, path)
}

// FromDescriptor takes over descriptor, also when it fails.
func FromDescriptor(descriptor *os.File, path string) (*File, error) {
	f := &File{Path: path, descriptor: descriptor}
	f.symbols, f.dynamicNames = sync.OnceValue(f.readSymbols), sync.OnceValue(f.readDynamicNames)
	if err := Reading(f.load); err != nil {
		f.Close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

func (f *File) load() error {
	info, err := f.descriptor.Stat()
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() || info.Size() < int64(len(elf.ELFMAG)) {
		return ErrNotELF
	}
	f.opened = info
	// A private mapping could show other tracers' breakpoints.
	f.data, err = unix.Mmap(int(f.descriptor.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		return fmt.Errorf("cannot map the file: %w", err)
	}
	// Children of utrace have no use for it, and it would slow a detach.
	_ = unix.Madvise(f.data, unix.MADV_DONTFORK)
	if !bytes.HasPrefix(f.data, []byte(elf.ELFMAG)) {
		return ErrNotELF
	}
	if err := checkHeaders(f.data); err != nil {
		return err
	}
	f.ELF, err = elf.NewFile(bytes.NewReader(f.data))
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("truncated ELF file")
	}
	if err != nil {
		return fmt.Errorf("damaged ELF file: %w", err)
	}
	return nil
}

// Close unmaps and closes the file.
func (f *File) Close() {
	if f.data != nil {
		_ = unix.Munmap(f.data)
	}
	_ = f.descriptor.Close()
}

// Evict gives back the memory of the pages read so far. They can still be read.
func (f *File) Evict() { _ = unix.Madvise(f.data, unix.MADV_DONTNEED) }

// Descriptor is the open file, for attaching to the very inode that was read.
func (f *File) Descriptor() *os.File { return f.descriptor }

// Offset turns a link-time address into a file offset.
func (f *File) Offset(address uint64) (uint64, bool) {
	if p := f.segmentAt(address); p != nil {
		return p.Off + address - p.Vaddr, true
	}
	return 0, false
}

// BytesAt returns the file's bytes from a link-time address to the end of its
// segment, or nil.
func (f *File) BytesAt(address uint64) []byte {
	p := f.segmentAt(address)
	if p == nil {
		return nil
	}
	return f.Slice(p.Off+address-p.Vaddr, p.Filesz-(address-p.Vaddr))
}

// IsCode reports whether address lies in an executable segment.
func (f *File) IsCode(address uint64) bool {
	p := f.segmentAt(address)
	return p != nil && p.Flags&elf.PF_X != 0
}

// Slice returns size bytes at a file offset, or nil if the file is too short.
func (f *File) Slice(offset, size uint64) []byte {
	if offset > uint64(len(f.data)) || size > uint64(len(f.data))-offset {
		return nil
	}
	return f.data[offset : offset+size : offset+size]
}

// Stored returns a section as it lies in the file, still compressed if it is.
func (f *File) Stored(section *elf.Section) []byte {
	if section == nil || section.Type == elf.SHT_NOBITS {
		return nil
	}
	return f.Slice(section.Offset, section.FileSize)
}

func (f *File) segmentAt(address uint64) *elf.Prog {
	for _, p := range f.ELF.Progs {
		if p.Type == elf.PT_LOAD && address >= p.Vaddr && address-p.Vaddr < p.Filesz {
			return p
		}
	}
	return nil
}
