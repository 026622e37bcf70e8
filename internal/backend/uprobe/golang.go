package uprobe

import (
	"utrace/internal/backend/gowalk"
	"utrace/internal/fetch"
	"utrace/internal/plan"
)

var goOutcomes = gowalk.Outcomes{
	Cut:        uint32(sampleOutcomeOUTCOME_CUT),
	Unreadable: uint32(sampleOutcomeOUTCOME_UNREADABLE),
	Required:   uint32(sampleOutcomeOUTCOME_REQUIRED),
}

// goWalks gives the program of a GoWalk step at one site.
type goWalks func(step fetch.Step) *gowalk.Walk

func (t *tableBuilder) goWalksAt(site *plan.Site) goWalks {
	return func(step fetch.Step) *gowalk.Walk {
		if t.tables.goPrograms == nil {
			t.tables.goPrograms = gowalk.New(t.options.StringLength)
		}
		return t.tables.goPrograms.Walk(site.GoProgram, step.Arg, !t.options.Stream, goOutcomes)
	}
}

// attach gives each Packed among fields its walk, which tells its size and decodes it.
func (walks goWalks) attach(fields []field) {
	for i := range fields {
		f := &fields[i]
		if f.source.Kind == fetch.Packed && !f.source.Unavailable.IsSet() {
			f.walk = walks(f.source.Expr[len(f.source.Expr)-1])
			f.source.Size = f.walk.Room
		}
		walks.attach(f.members)
	}
}

// walkGo runs a walk, whose output goes to the field at offset if it has any.
func (a *assembler) walkGo(step fetch.Step, offset int) {
	walk := a.goWalks(step)
	a.emitAt(sampleOpOP_WALK_GO, offset, int64(walk.First))
	a.repeats += walk.Steps
}

func (a *assembler) storeWalked(v fetch.Value, offset int) {
	last := len(v.Expr) - 1
	a.expression(v.Expr[:last])
	a.walkGo(v.Expr[last], offset)
	a.emitAt(sampleOpOP_STORE_WALKED, offset, 0)
}
