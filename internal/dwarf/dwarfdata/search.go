package dwarfdata

import (
	"bytes"
	"cmp"
	"debug/dwarf"
	"encoding/binary"
	"iter"
	"runtime"
	"sync"

	"utrace/internal/binary/object"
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
	// Functions says that Word names a function, which rules out chance matches.
	Functions bool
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
		faults := make([]error, workers)
		for worker := range workers {
			group.Go(func() {
				faults[worker] = object.Reading(func() error {
					known := map[abbrevKey]*traits{}
					for i := worker; i < len(units); i += workers {
						picked[i] = finder.picks(units[i], q, known)
					}
					return nil
				})
			})
		}
		group.Wait()
		d.fail(cmp.Or(faults...))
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
	word     needle
	// offsets are those of the word's strings, as a unit or its table holds them.
	offsets []needle
	// indexed reports that a unit's table of strings holds the word.
	indexed map[*Unit]bool
}

func (d *Data) newWordFinder(word string) *wordFinder {
	f := &wordFinder{abbrevs: d.all(Abbrev), anywhere: word == ""}
	if f.anywhere {
		return f
	}
	frequencies := sampleBytes(d.all(Info))
	f.word = frequencies.needle([]byte(word))
	tables := [][]byte{d.all(Str)}
	if supplement := d.program.supplement; supplement != nil {
		tables = append(tables, supplement.all(Str))
	}
	for _, table := range tables {
		// The word may end a longer string, since linkers let such strings share bytes.
		for offset := range sampleBytes(table).needle([]byte(word)).asName(table) {
			if len(f.offsets) == maxNeedles {
				f.anywhere = true
				return f
			}
			f.offsets = append(f.offsets, frequencies.needle(binary.LittleEndian.AppendUint32(nil, uint32(offset))))
		}
	}
	if d.sections[StrOffsets].Size() > 0 {
		f.searchStringTables(d)
	}
	return f
}

func (f *wordFinder) searchStringTables(d *Data) {
	f.indexed = map[*Unit]bool{}
	for _, unit := range d.Units() {
		if base := unit.base().strOffsets; base != 0 {
			headerSize := 2 * unit.offsetSize()
			header := d.at(StrOffsets, base-headerSize)
			table, _ := header.Unit()
			f.indexed[unit] = table.Failed() || f.isReferredToIn(table.Rest())
		}
	}
}

func (f *wordFinder) isReferredToIn(data []byte) bool {
	for _, offset := range f.offsets {
		for range offset.in(data) {
			return true
		}
	}
	return false
}

func (f *wordFinder) picks(u *Unit, q Query, known map[abbrevKey]*traits) bool {
	if u.traits == nil {
		key := abbrevKey{u.abbrevOffset, u.format}
		if known[key] == nil {
			known[key] = new(traitsAt(f.abbrevs, key))
		}
		u.traits = known[key]
	}
	switch t, contents := u.traits, u.bytes[u.rootOffset:]; {
	case t.isSkeleton:
		return true
	case q.Inlined && !t.inlinedCalls:
		return false
	case f.anywhere || t.foreignNames:
		return true
	case t.indexedNames && f.indexed[u]:
		return true
	case q.Functions && !t.namesFloat:
		return f.namesFunctionIn(u)
	case !t.indexedNames && f.isReferredToIn(contents):
		return true
	case t.inlineNames:
		return f.isSpeltIn(contents)
	}
	return false
}

func (f *wordFinder) isSpeltIn(data []byte) bool {
	for range f.word.asName(data) {
		return true
	}
	return false
}

// namesFunctionIn takes an offset for a name only if a function's code comes before it.
func (f *wordFinder) namesFunctionIn(u *Unit) bool {
	t, contents := u.traits, u.bytes[u.rootOffset:]
	for _, offset := range f.offsets {
		for at := range offset.in(contents) {
			for _, name := range t.functionNames {
				if at > name.distance && contents[at-name.distance-1] == name.codeEnd {
					return true
				}
			}
		}
	}
	return t.inlineFunctionNames && f.isSpeltIn(contents)
}

// Admits is a quick test that e may be an entry for q.
func (q Query) Admits(e Entry) bool {
	return q.Word == "" || bytes.Contains(e.Inherited(dwarf.AttrName).text(), []byte(q.Word)) ||
		string(e.linkageName().text()) == q.Word
}
