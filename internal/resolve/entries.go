package resolve

import (
	"utrace/internal/binary/isa"
	"utrace/internal/fetch"
	"utrace/internal/plan"
	"utrace/internal/resolve/place"
)

// keepEntries adds a probe at the entry of each function whose overwritten
// parameters are read. Without one, those are unavailable at each hit.
func (e eventBuilder) keepEntries(b *binary, reading reading) {
	var functions []uint64
	for _, value := range reading.values {
		functions = value.AppendEntered(functions)
	}
	for _, comparison := range reading.comparisons {
		functions = comparison.Value.AppendEntered(functions)
	}
	for _, start := range functions {
		if at := (location{b, start}); !e.kept[at] {
			e.kept[at] = true
			e.keepEntry(spot{binary: b, address: start, kind: place.Entry})
		}
	}
}

func (e eventBuilder) keepEntry(at spot) {
	b := at.binary
	// Events share what is kept, so the place must not depend on their values.
	needs := place.Needs{Registers: isa.AllRegisters &^ isa.SetOf(b.abi.ProgramCounter)}
	placed, err := b.code.Place(place.Request{Kind: at.kind, Address: at.address, Needs: needs})
	if err != nil || !placed.Preserves(needs) {
		return
	}
	call, err := b.debug.variables.At(b.debug.data.PointAt(at.address)).Call()
	if err != nil {
		return
	}
	e.appendSite(at, placed, plan.Keep, reading{}).Call = b.code.Rebase(placed, fetch.Value{Expr: call}).Expr
	e.note("some values are overwritten before this point, so a further probe saves them at every call of the function")
}
