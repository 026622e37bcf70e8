package resolve

import (
	"utrace/internal/binary/isa"
	"utrace/internal/fetch"
	"utrace/internal/plan"
	"utrace/internal/resolve/place"
	"utrace/internal/resolve/values"
)

// keepEntries adds a probe at the entry of each function whose overwritten
// parameters are read. Without one, those are unavailable at each hit.
func (e eventBuilder) keepEntries(t *target, reading values.Reading) {
	var functions []uint64
	for _, value := range reading.Values {
		functions = value.AppendEntered(functions)
	}
	for _, comparison := range reading.Comparisons {
		functions = comparison.Value.AppendEntered(functions)
	}
	for _, start := range functions {
		if at := (instruction{t, start}); !e.kept[at] {
			e.kept[at] = true
			e.keepEntry(location{target: t, address: start, kind: place.Entry})
		}
	}
}

func (e eventBuilder) keepEntry(at location) {
	t := at.target
	// Events share what is kept, so the place must not depend on their values.
	needs := place.Needs{Registers: isa.AllRegisters &^ isa.SetOf(t.file.ABI.ProgramCounter)}
	placed, err := t.placer.Place(place.Request{Kind: at.kind, Address: at.address, Needs: needs})
	if err != nil || !placed.Preserves(needs) {
		return
	}
	call, err := t.values.Call(at.address)
	if err != nil {
		return
	}
	e.appendSite(at, placed, plan.Keep, values.Reading{}).Call = t.placer.Rebase(placed, fetch.Value{Expr: call}).Expr
	e.note("some values are overwritten before this point, so a further probe saves them at every call of the function")
}
