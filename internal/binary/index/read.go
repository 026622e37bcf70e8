package index

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"utrace/internal/binary/isa"
	"utrace/internal/binary/object"
	"utrace/internal/binary/sdt"
)

const (
	headerSize        = 64
	sectionHeaderSize = 64
	// smallestFile holds the headers of a file, one segment and four sections.
	smallestFile = headerSize + 56 + 4*sectionHeaderSize
)

// sniffer rules out nearly every file with one to three small reads.
type sniffer struct{ buffer []byte }

// hasNotes reports whether a program or library names the markers' section.
func (s *sniffer) hasNotes(fd int) (bool, error) {
	le := binary.LittleEndian
	header, err := s.read(fd, 0, headerSize)
	if len(header) < headerSize || string(header[:4]) != elf.ELFMAG ||
		elf.Class(header[elf.EI_CLASS]) != elf.ELFCLASS64 || elf.Machine(le.Uint16(header[18:])) != isa.Host {
		return false, err
	}
	kind, sections, namesIndex := elf.Type(le.Uint16(header[16:])), le.Uint64(header[40:]), le.Uint16(header[62:])
	if kind != elf.ET_EXEC && kind != elf.ET_DYN || sections == 0 {
		return false, nil
	}
	if elf.SectionIndex(namesIndex) == elf.SHN_XINDEX {
		return true, nil
	}
	section, err := s.read(fd, sections+uint64(namesIndex)*sectionHeaderSize, sectionHeaderSize)
	if len(section) < sectionHeaderSize {
		return false, err
	}
	const longestNames = 1 << 20
	offset, size := le.Uint64(section[24:]), le.Uint64(section[32:])
	if size > longestNames {
		return true, nil
	}
	names, err := s.read(fd, offset, int(size))
	return bytes.Contains(names, []byte(sdt.SectionName)), err
}

// read returns bytes that last until the next read.
func (s *sniffer) read(fd int, offset uint64, size int) ([]byte, error) {
	s.buffer = slices.Grow(s.buffer[:0], size)
	got, err := unix.Pread(fd, s.buffer[:size], int64(offset))
	return s.buffer[:max(got, 0)], err
}

// readEntry takes over descriptor. It returns nil for a file without live
// markers, such as a separate debug file.
func readEntry(descriptor *os.File, id identity, known *entry) (found *entry, err error) {
	file, err := object.FromDescriptor(descriptor, descriptor.Name())
	if err != nil {
		return nil, err
	}
	defer file.Close()
	err = object.Reading(func() error {
		buildID := file.BuildID()
		if known != nil && known.buildID == buildID {
			found = known
		} else if markers := sdt.Markers(file); len(markers) > 0 {
			found = &entry{id, buildID, markers}
		}
		return nil
	})
	return found, err
}
