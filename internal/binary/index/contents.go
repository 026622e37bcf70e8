package index

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"maps"
	"math/bits"
	"slices"

	"golang.org/x/sys/unix"

	"utrace/internal/binary/cursor"
	"utrace/internal/binary/sdt"
)

// format changes with the encoding, and with what sdt.Markers makes of a file.
const format = "utrace marker index 2\n"

// identity is a hash of what changes when a file does. No program can set ctime.
type identity uint64

func identify(stat *unix.Stat_t) identity {
	var hash uint64
	fields := [...]uint64{stat.Dev, stat.Ino, uint64(stat.Size), uint64(stat.Mtim.Nano()), uint64(stat.Ctim.Nano())}
	for _, field := range fields {
		high, low := bits.Mul64(hash^field^0xa0761d6478bd642f, 0xe7037ed1a0b428db)
		hash = high ^ low
	}
	return identity(hash)
}

// entry is a file with markers.
type entry struct {
	identity identity
	buildID  string
	markers  []sdt.Marker
}

// contents is what the index knows. The zero value knows nothing.
type contents struct {
	// plain are the files without markers, sorted.
	plain  []identity
	marked map[identity]*entry
}

func (c contents) isPlain(id identity) bool {
	_, found := slices.BinarySearch(c.plain, id)
	return found
}

func (c contents) sameFiles(other contents) bool {
	return slices.Equal(c.plain, other.plain) && maps.Equal(c.marked, other.marked)
}

// encode writes the format, a checksum of the rest, and then the contents.
func (c contents) encode() []byte {
	var body []byte
	numbers := func(values ...uint64) {
		for _, value := range values {
			body = binary.LittleEndian.AppendUint64(body, value)
		}
	}
	texts := func(values ...string) {
		for _, value := range values {
			body = append(append(body, value...), 0)
		}
	}
	numbers(uint64(len(c.plain)))
	for _, id := range c.plain {
		numbers(uint64(id))
	}
	for _, e := range c.marked {
		numbers(uint64(e.identity), uint64(len(e.markers)))
		texts(e.buildID)
		for _, marker := range e.markers {
			numbers(uint64(len(marker.Sites)))
			texts(marker.Provider, marker.Name)
			for _, site := range marker.Sites {
				numbers(site.Address, site.Offset, site.Semaphore)
				texts(site.Operands, site.Problem, site.Caveat)
			}
		}
	}
	return append(binary.LittleEndian.AppendUint32([]byte(format), crc32.ChecksumIEEE(body)), body...)
}

// decode returns empty contents for anything but a whole index of this format.
func decode(data []byte) contents {
	data, ok := bytes.CutPrefix(data, []byte(format))
	in := cursor.At(data, 0)
	if !ok || in.U32() != crc32.ChecksumIEEE(in.Rest()) {
		return contents{}
	}
	return decodeBody(&in)
}

func decodeBody(in *cursor.Cursor) contents {
	c := contents{plain: make([]identity, 0, len(in.Rest())/8), marked: map[identity]*entry{}}
	for left := in.U64(); left > 0 && !in.Failed(); left-- {
		c.plain = append(c.plain, identity(in.U64()))
	}
	for in.More() {
		e := &entry{identity: identity(in.U64())}
		markers := in.U64()
		for e.buildID = in.CString(); markers > 0 && !in.Failed(); markers-- {
			sites := in.U64()
			marker := sdt.Marker{Provider: in.CString(), Name: in.CString()}
			for ; sites > 0 && !in.Failed(); sites-- {
				marker.Sites = append(marker.Sites, sdt.Site{
					Address: in.U64(), Offset: in.U64(), Semaphore: in.U64(),
					Operands: in.CString(), Problem: in.CString(), Caveat: in.CString(),
				})
			}
			e.markers = append(e.markers, marker)
		}
		c.marked[e.identity] = e
	}
	if in.Failed() {
		return contents{}
	}
	return c
}
