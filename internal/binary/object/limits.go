package object

import (
	"debug/elf"
	"errors"
	"fmt"

	"utrace/internal/binary/cursor"
)

// Limits on a file, far above what linkers write.
const (
	maxSegments    = 1 << 10
	maxName        = 1 << 16
	maxStringTable = 1 << 30
	// maxSectionNames bounds the number of sections times the size of their
	// names' table: debug/elf copies each name, and all may be the whole table.
	maxSectionNames = 1 << 30
)

// checkHeaders refuses the files that debug/elf would read at great cost.
func checkHeaders(data []byte) error {
	const (
		sectionTableField, segmentCountField = 0x28, 0x38
		flagsField, sizeField, linkField     = 0x08, 0x20, 0x28
	)
	field := func(offset uint64, size int) uint64 {
		c := cursor.At(data, offset)
		return c.Unsigned(size)
	}
	if len(data) <= elf.EI_DATA {
		return nil // too short to cost anything
	}
	class, order := elf.Class(data[elf.EI_CLASS]), elf.Data(data[elf.EI_DATA])
	if class != elf.ELFCLASS64 || order != elf.ELFDATA2LSB {
		return fmt.Errorf("built for a foreign architecture (%v, %v)", class, order)
	}
	header, table := cursor.At(data, segmentCountField), field(sectionTableField, 8)
	segments, entrySize := header.U16(), uint64(header.U16())
	sections, namesIndex := uint64(header.U16()), uint64(header.U16())
	if segments > maxSegments {
		return fmt.Errorf("damaged ELF file: more than %d segments", maxSegments)
	}
	if table == 0 {
		return nil
	}
	// Numbers that do not fit the header are in the first section's entry.
	if sections == 0 {
		sections = field(table+sizeField, 8)
	}
	if namesIndex == uint64(elf.SHN_XINDEX) {
		namesIndex = field(table+linkField, 4)
	}
	names := table + namesIndex*entrySize
	compressed := elf.SectionFlag(field(names+flagsField, 8))&elf.SHF_COMPRESSED != 0
	if compressed || field(names+sizeField, 8) > maxSectionNames/max(sections, 1) {
		return errors.New("damaged ELF file: its section names are compressed or too large")
	}
	return nil
}
