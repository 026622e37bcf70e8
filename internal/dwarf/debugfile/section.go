package debugfile

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zstd"

	"utrace/internal/binary/object"
)

const (
	// MaxInflated is the size of the largest compressed section that is read.
	MaxInflated = 4 << 30
	// maxRatio is the most that deflate can achieve; debug info reaches about 10.
	maxRatio = 1032
	// inflateStep lets one reader use a section's start while another waits for more.
	inflateStep = 64 << 10
)

// Section is a section's contents, inflated only as far as they are asked for.
// It is safe for concurrent use. A missing section is empty.
type Section struct {
	name  string
	size  uint64
	ready atomic.Uint64

	mutex  sync.Mutex
	data   []byte
	packed []byte
	format elf.CompressionType
	reader io.Reader
	err    error
}

// header finds a section under its name or GNU's old one for a compressed section.
func header(file *object.File, name string) *elf.Section {
	if section := file.ELF.Section(name); section != nil {
		return section
	}
	return file.ELF.Section(".z" + name[1:])
}

// OpenSection reads nothing yet.
func OpenSection(file *object.File, name string) *Section {
	return open(file, header(file, name), name)
}

// JoinSections is OpenSection for a file that no linker has seen, where each
// type unit has a section of its own. The last, which holds the compilation
// unit, comes first, so that offsets into it stay right.
func JoinSections(file *object.File, name string) (*Section, error) {
	var sections []*Section
	for _, section := range slices.Backward(file.ELF.Sections) {
		if section.Name == name || section.Name == ".z"+name[1:] {
			sections = append(sections, open(file, section, name))
		}
	}
	if len(sections) == 1 {
		return sections[0], nil
	}
	var joined []byte
	for _, section := range sections {
		data, err := section.All()
		if err == nil && len(joined)+len(data) > MaxInflated {
			err = fmt.Errorf("%s: %s has more than %d bytes", file.Path, name, MaxInflated)
		}
		if err != nil {
			return SectionOf(nil), err
		}
		joined = append(joined, data...)
	}
	return SectionOf(joined), nil
}

func open(file *object.File, section *elf.Section, name string) *Section {
	stored := file.Stored(section)
	const headerSize, oldHeaderSize = 24, 12
	switch {
	case len(stored) >= headerSize && section.Flags&elf.SHF_COMPRESSED != 0:
		format := elf.CompressionType(binary.LittleEndian.Uint32(stored))
		return compressed(file.Path+": "+name, format, binary.LittleEndian.Uint64(stored[8:]), stored[headerSize:])
	case len(stored) >= oldHeaderSize && strings.HasPrefix(section.Name, ".zdebug"):
		size := binary.BigEndian.Uint64(stored[4:])
		return compressed(file.Path+": "+name, elf.COMPRESS_ZLIB, size, stored[oldHeaderSize:])
	}
	return SectionOf(stored)
}

// SectionOf wraps bytes that need no inflating.
func SectionOf(data []byte) *Section {
	s := &Section{data: data, size: uint64(len(data))}
	s.ready.Store(s.size)
	return s
}

func compressed(name string, format elf.CompressionType, size uint64, packed []byte) *Section {
	s := &Section{name: name, format: format, size: size, packed: packed}
	if limit := min(MaxInflated, maxRatio*uint64(len(packed))); size > limit {
		s.err = fmt.Errorf("%s would inflate to %d bytes; the limit is %d", name, size, limit)
	}
	return s
}

// Size is the inflated size.
func (s *Section) Size() uint64 { return s.size }

// IsCompressed reports whether reading takes work.
func (s *Section) IsCompressed() bool { return s.packed != nil }

// All returns the whole section.
func (s *Section) All() ([]byte, error) { return s.Prefix(s.size) }

// Prefix returns the section's start: at least size bytes, if it has as many.
func (s *Section) Prefix(size uint64) ([]byte, error) {
	size = min(size, s.size)
	for {
		ready := s.ready.Load()
		switch {
		case size == 0:
			return nil, nil
		case ready >= size:
			return s.data[:ready:ready], nil
		}
		if err := s.advance(ready); err != nil {
			return nil, err
		}
	}
}

func (s *Section) advance(ready uint64) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.err != nil || s.ready.Load() != ready {
		return s.err
	}
	var err error
	if s.reader == nil {
		// Pages that are never written cost no memory.
		s.data = make([]byte, s.size)
		s.reader, err = s.newReader()
	}
	end := min(ready+inflateStep, s.size)
	if err == nil {
		_, err = io.ReadFull(s.reader, s.data[ready:end])
	}
	if err != nil {
		s.err = fmt.Errorf("%s is damaged: %w", s.name, err)
		return s.err
	}
	s.ready.Store(end)
	return nil
}

func (s *Section) newReader() (io.Reader, error) {
	const zlibHeaderSize = 2
	switch s.format {
	case elf.COMPRESS_ZLIB:
		// The checksum at the end is of no use to a reader that may stop early.
		return flate.NewReader(bytes.NewReader(s.packed[min(zlibHeaderSize, len(s.packed)):])), nil
	case elf.COMPRESS_ZSTD:
		return zstd.NewReader(bytes.NewReader(s.packed), zstd.WithDecoderConcurrency(1))
	}
	return nil, errors.New("unknown compression format")
}
