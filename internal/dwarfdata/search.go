package dwarfdata

import (
	"bytes"
	"encoding/binary"
	"iter"
	"runtime"
	"strings"
	"sync"

	"utrace/internal/cursor"
)

// Query picks the units that are worth walking. DWARF's name indexes are rare
// and leave out inlined copies, but searching bytes for a name and then for
// references to it is many times faster than decoding entries.
type Query struct {
	// Word is an entry's name, up to any template arguments; a Go name may
	// have more before it. An empty Word picks every unit.
	Word string
	// Inlined keeps only units that have inlined calls.
	Inlined bool
}

// maxNeedles is where searching once per string costs more than decoding.
const maxNeedles = 8

// Search yields, in order, every full unit that may hold an entry for q.
func (d *Data) Search(q Query) iter.Seq[*Unit] {
	return func(yield func(*Unit) bool) {
		d.Inflate(Info, Abbrev, Str, StrOffsets)
		finder := d.newWordFinder(q.Word)
		units := d.Units()
		picked := make([]bool, len(units))
		var group sync.WaitGroup
		workers := min(runtime.GOMAXPROCS(0), 1+len(d.all(Info))>>20)
		finder.abbrevs = d.all(Abbrev)
		for worker := range workers {
			group.Go(func() {
				known := map[uint64]*traits{}
				for i := worker; i < len(units); i += workers {
					picked[i] = finder.picks(units[i], q, known)
				}
			})
		}
		group.Wait()
		for i, unit := range units {
			if picked[i] && !yield(unit.Full()) {
				return
			}
		}
	}
}

// wordFinder knows the ways in which a unit can refer to a word.
type wordFinder struct {
	abbrevs  []byte
	anywhere bool
	word     []byte
	// offsets are those of the word's strings, as a unit or its table holds them.
	offsets [][]byte
	// indexed reports that some unit's table of strings holds the word.
	indexed map[*Unit]bool
}

func (d *Data) newWordFinder(word string) *wordFinder {
	f := &wordFinder{anywhere: word == "", word: []byte(word)}
	if f.anywhere {
		return f
	}
	f.findStrings(d.all(Str), word)
	if supplement := d.program.supplement; supplement != nil {
		f.findStrings(supplement.all(Str), word)
	}
	if f.anywhere = len(f.offsets) > maxNeedles; f.anywhere || d.sections[StrOffsets].Size() == 0 {
		return f
	}
	f.indexed = map[*Unit]bool{}
	for _, unit := range d.Units() {
		if base := unit.base().strOffsets; base != 0 {
			headerSize := 2 * unit.offsetSize()
			header := cursor.At(d.all(StrOffsets), base-headerSize)
			table, _ := header.Unit()
			f.indexed[unit] = table.Failed() || containsAny(table.Rest(), f.offsets)
		}
	}
	return f
}

// findStrings also finds the word at the end of a longer string, since linkers
// let such strings share their bytes.
func (f *wordFinder) findStrings(table []byte, word string) {
	for offset := range occurrences(table, []byte(word)) {
		if f.offsets = append(f.offsets, binary.LittleEndian.AppendUint32(nil, uint32(offset))); len(f.offsets) > maxNeedles {
			return
		}
	}
}

// occurrences yields the places where word ends a name or its base.
func occurrences(data, word []byte) iter.Seq[int] {
	return func(yield func(int) bool) {
		for start := 0; ; start++ {
			i := bytes.Index(data[start:], word)
			if i < 0 {
				return
			}
			start += i
			end := start + len(word)
			if end < len(data) && (data[end] == 0 || data[end] == '<' || data[end] == '[') && !yield(start) {
				return
			}
		}
	}
}

func (f *wordFinder) picks(u *Unit, q Query, known map[uint64]*traits) bool {
	if u.traits == nil {
		if known[u.abbrevOffset] == nil {
			known[u.abbrevOffset] = new(traitsAt(f.abbrevs, u.abbrevOffset))
		}
		u.traits = known[u.abbrevOffset]
	}
	t := u.traits
	contents := u.bytes[u.rootOffset:]
	switch {
	case t.isSkeleton:
		return true
	case q.Inlined && !t.inlinedCalls:
		return false
	case f.anywhere || t.foreignNames:
		return true
	case t.indexedNames && f.indexed[u], !t.indexedNames && containsAny(contents, f.offsets):
		return true
	case t.inlineNames:
		for range occurrences(contents, f.word) {
			return true
		}
	}
	return false
}

func containsAny(data []byte, needles [][]byte) bool {
	for _, needle := range needles {
		if bytes.Contains(data, needle) {
			return true
		}
	}
	return false
}

// Admits is a quick test that e may be an entry for q.
func (q Query) Admits(e Entry) bool {
	return q.Word == "" || strings.Contains(e.Name(), q.Word) || e.LinkageName() == q.Word
}
