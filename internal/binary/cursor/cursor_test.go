package cursor

import (
	"encoding/binary"
	"testing"

	"pgregory.net/rapid"
)

func TestSignedExamplesFromTheDWARFStandard(t *testing.T) {
	for encoded, want := range map[string]int64{
		"\x02": 2, "\x7e": -2, "\xff\x00": 127, "\x81\x7f": -127, "\x80\x01": 128, "\x80\x7f": -128,
		"\x80\x80\x80\x80\x80\x80\x80\x80\x80\x7f": -1 << 63,
	} {
		c := At([]byte(encoded), 0)
		if got := c.SLEB(); got != want || c.More() || c.Failed() {
			t.Errorf("SLEB(%x) = %d, want %d", encoded, got, want)
		}
	}
}

func TestFieldsComeBackUnlessCutShort(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.Uint64().Draw(t, "n")
		data := binary.AppendUvarint(nil, n)
		data = binary.LittleEndian.AppendUint64(data, n)
		data = binary.LittleEndian.AppendUint16(data, uint16(n))
		data = append(data, "\x05\x00\x00\x00name\x00"...)
		read := func(c Cursor) bool {
			same := c.ULEB() == n && c.U64() == n && c.Signed(2) == int64(int16(n))
			unit, wide := c.Unit()
			return same && !wide && unit.CString() == "name" && !unit.More() && !c.Failed()
		}
		if !read(At(data, 0)) {
			t.Fatalf("misread %x", data)
		}
		if short := data[:rapid.IntRange(0, len(data)-1).Draw(t, "length")]; read(At(short, 0)) {
			t.Fatalf("read all of %x", short)
		}
	})
}

func TestFailureIsPermanent(t *testing.T) {
	c := At([]byte{1, 2, 3}, 0)
	c.Skip(1 << 63)
	c.Seek(0)
	if got := c.U8(); got != 0 || !c.Failed() || c.More() {
		t.Errorf("read %d after a failure", got)
	}
}
