package object

import (
	"strings"
	"unsafe"

	"utrace/internal/binary/cursor"
)

// stringTable is a copy of a table of NUL-terminated names. Its names share that
// one allocation, and outlive the file.
type stringTable string

// readStrings goes round the mapping, whose pages would hold the table a second time.
func (f *File) readStrings(offset, size uint64) stringTable {
	table := make([]byte, min(size, maxStringTable))
	got, _ := f.descriptor.ReadAt(table, int64(offset)) // names beyond a failure are ""
	return stringTable(unsafe.String(unsafe.SliceData(table), got))
}

func (t stringTable) at(offset uint32) string {
	start := min(int(offset), len(t))
	name, _, ended := strings.Cut(string(t[start:min(start+maxName, len(t))]), "\x00")
	if !ended {
		return ""
	}
	return name
}

// nameAt returns one name of a table that lies in the mapping.
func nameAt(table []byte, offset uint64) []byte {
	c := cursor.At(table[:min(offset+maxName, uint64(len(table)))], offset)
	return c.CBytes()
}
