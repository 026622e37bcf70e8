package run

import (
	"fmt"
	"slices"

	"utrace/internal/backend"
	"utrace/internal/binary/isa"
	"utrace/internal/plan"
	"utrace/internal/result"
)

// A fault near a probe can miscount a call. Package follow corrects that; where
// there is no ptrace, all that can be done is to say it.

const unwatchedFaults = "a call that crashes in its first few instructions may be uncounted; --no-move counts it"

// watchesFaults reports whether a run on that kind of link means to use ptrace.
func (t *target) watchesFaults(link backend.LinkKind) bool {
	return t.TracesCommand() && !t.NoInherit && t.whyNoPtrace(link) == ""
}

// reliesOnWatchedFaults reports whether a probe has moved past an instruction that may fault.
func reliesOnWatchedFaults(event *plan.Event) bool {
	return slices.ContainsFunc(event.Sites, func(site plan.Site) bool { return site.PassesFault })
}

// probesFaultingInstruction reports whether a probe would fire again if a signal
// handler resumed its instruction.
func probesFaultingInstruction(event *plan.Event) bool {
	return slices.ContainsFunc(event.Sites, func(site plan.Site) bool {
		if site.Cost != isa.Stepped {
			return false
		}
		var code [16]byte
		var instruction isa.Inst
		n, _ := site.File.Descriptor.ReadAt(code[:], int64(site.Offset))
		return instruction.Decode(isa.Host, code[:n], site.Address) && instruction.Is(isa.MayFault)
	})
}

func noteHandledFaults(snapshot *result.Snapshot, p *plan.Plan, faults uint64) {
	note := fmt.Sprintf("signal handlers took %d faults; each that they resumed at the probed instruction "+
		"was counted as one more pass", faults)
	for i, event := range p.Events {
		if counted := &snapshot.Events[i]; counted.Count > 1 && probesFaultingInstruction(event) {
			counted.Notes = append(slices.Clip(counted.Notes), note)
		}
	}
}
