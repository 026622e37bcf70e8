package uprobe

import (
	"slices"

	"utrace/internal/fetch"
)

// bytesPerTurn is BYTES_PER_TURN of bpf/texts.h.
const bytesPerTurn = 32

// patterns are those of a run's conditions, each once, as bpf/texts.h reads them.
type patterns struct {
	pieces [][]string
	tables []samplePattern
}

func (p *patterns) number(pieces []string) int {
	if i := slices.IndexFunc(p.pieces, func(known []string) bool { return slices.Equal(known, pieces) }); i >= 0 {
		return i
	}
	table := samplePattern{End: 1}
	for i, piece := range pieces {
		if i > 0 {
			table.Stars |= table.End
		}
		for _, c := range []byte(piece) {
			table.End <<= 1
			table.Places[c] |= table.End
		}
	}
	p.pieces, p.tables = append(p.pieces, pieces), append(p.tables, table)
	return len(p.tables) - 1
}

// match pushes whether the text in a field fits a pattern.
func (a *assembler) match(pieces []string, offset int) {
	const firstState = 1
	a.emit(sampleOpOP_CONST, firstState)
	a.emit(sampleOpOP_CONST, 0)
	a.emitAt(sampleOpOP_MATCH, offset, int64(a.patterns.number(pieces)))
	a.repeats += a.stringLength / bytesPerTurn
}

// compareTexts pushes whether two fields hold the same text. If both are cut
// before they differ, that is not known.
func (a *assembler) compareTexts(one, other int) {
	const cut = int64(sampleOutcomeOUTCOME_CUT)
	for _, offset := range [...]int{one, other} {
		a.emitAt(sampleOpOP_TEXT_LENGTH, offset, cut)
		a.emitAt(sampleOpOP_WAS_CUT, offset, cut)
		a.emit(sampleOpOP_ADD, 0)
	}
	a.emit(sampleOpOP_EQUAL, 0)
	a.emit(sampleOpOP_CONST, 0)
	a.emitAt(sampleOpOP_SAME_TEXT, one, int64(other))
	a.repeats += a.stringLength / bytesPerTurn
	a.emit(sampleOpOP_AND, 0)

	a.emit(sampleOpOP_PICK, 0)
	a.emitAt(sampleOpOP_WAS_CUT, one, cut)
	a.emit(sampleOpOP_AND, 0)
	a.apply(sampleOpOP_XOR, 1)
	a.emit(sampleOpOP_REQUIRE, fetch.TextTooLong)
}
