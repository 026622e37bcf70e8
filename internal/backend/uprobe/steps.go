package uprobe

import (
	"fmt"
	"slices"

	"utrace/internal/backend"
	"utrace/internal/fetch"
	"utrace/internal/plan"
)

// assembler writes the steps of one site. Its first error sticks.
type assembler struct {
	site         *plan.Site
	stringLength int
	patterns     *patterns
	goWalks      goWalks
	steps        []sampleStep
	// repeats is how often steps may ask to be run again, in all.
	repeats int
	// stored holds the leaves that every hit has read so far.
	stored []*field
	// locals has the offset of each, and end is the next offset that is free.
	locals map[int]int
	end    int
	err    error
}

// assemble writes all that a site does. saved is the most words that an entry
// of its event saves.
func (a *assembler) assemble(l *layout, condition *fetch.Condition, options backend.Options, saved int) {
	a.locals = map[int]int{}
	a.expression(a.site.Call)
	a.save(a.site.Saved)
	for i := range l.fields {
		a.store(&l.fields[i], true)
	}
	a.measure(options.Histogram, sampleOpOP_SET_BUCKET)
	a.measure(options.Weight, sampleOpOP_SET_WEIGHT)
	if condition != nil && (a.site.Role.Counts() || len(a.site.Comparisons) > 0) {
		a.condition(condition)
	}
	if a.site.Role.Ends() {
		a.forgetSaved(saved)
	}
	if len(a.steps) > fetch.MaxSteps || a.mostSteps() > mostStepsRun {
		a.fail(fmt.Errorf("reading its values takes %d steps, and the limit is %d", a.mostSteps(), fetch.MaxSteps))
	}
	if a.end > MaxValuesSize {
		a.fail(fmt.Errorf("a hit would read up to %d bytes, and the limit is %d; name fewer values or lower --strlen",
			a.end, MaxValuesSize))
	}
}

// mostStepsRun is MAX_BATCHES times STEPS_PER_BATCH of bpf/fetch.h.
const mostStepsRun = 1024 * 64

func (a *assembler) mostSteps() int { return len(a.steps) + a.repeats }

func (a *assembler) emit(op sampleOp, arg int64) { a.emitAt(op, 0, arg) }

func (a *assembler) emitAt(op sampleOp, offset int, arg int64) {
	a.steps = append(a.steps, sampleStep{Op: op, Offset: uint32(offset), Arg: arg})
}

// apply joins the top word with a constant.
func (a *assembler) apply(op sampleOp, constant int64) {
	a.emit(sampleOpOP_CONST, constant)
	a.emit(op, 0)
}

func (a *assembler) fail(err error) {
	if a.err == nil {
		a.err = err
	}
}

// scratch returns the offset of a new field that is not shown.
func (a *assembler) scratch(size int) int {
	a.end += size
	return a.end - size
}

// local returns the offset of the field that holds a local.
func (a *assembler) local(number int) int {
	if number >= fetch.MaxLocals {
		a.fail(fmt.Errorf("a value needs more than %d locals", fetch.MaxLocals))
		return 0
	}
	if _, known := a.locals[number]; !known {
		a.locals[number] = a.scratch(scalarFieldSize)
	}
	return a.locals[number]
}

// skipping emits a step that may pass over all that body emits.
func (a *assembler) skipping(op sampleOp, offset, member int, body func()) {
	a.emitAt(op, offset, int64(member)<<32)
	start := len(a.steps)
	body()
	a.steps[start-1].Arg |= int64(len(a.steps) - start)
}

// store reads a value into its field, and its members into theirs.
func (a *assembler) store(f *field, always bool) {
	v := f.source
	if v.Unavailable.IsSet() {
		return
	}
	for _, binding := range v.Let {
		a.expression(binding.Expr)
		a.emitAt(sampleOpOP_STORE, a.local(binding.Local), 0)
	}
	switch {
	case v.Kind == fetch.Choice:
		a.expression(v.Expr)
		a.emit(sampleOpOP_PICK, 0)
		a.apply(sampleOpOP_LESS_UNSIGNED, int64(len(f.members)))
		a.emit(sampleOpOP_REQUIRE, fetch.NoSuchVariant)
		a.storeSome(f, sampleOpOP_SKIP_UNLESS_CHOSEN)
	case v.Kind == fetch.Array && v.Length != nil:
		a.expression(v.Length)
		a.storeSome(f, sampleOpOP_SKIP_UNLESS_WITHIN)
	case f.isLeaf():
		a.storeLeaf(v, f.offset)
		if always && !v.Uses(fetch.Local) {
			a.stored = append(a.stored, f)
		}
	default:
		for i := range f.members {
			a.store(&f.members[i], always)
		}
	}
}

// storeSome stores the top word, which says which members are read.
func (a *assembler) storeSome(f *field, skip sampleOp) {
	a.emitAt(sampleOpOP_STORE, f.offset, 0)
	for i := range f.members {
		a.skipping(skip, f.offset, i, func() { a.store(&f.members[i], false) })
	}
}

func (a *assembler) storeLeaf(v fetch.Value, offset int) {
	limit := int64(textLimit(v, a.stringLength))
	switch {
	case v.Walked:
		a.storeWalked(v, offset)
	case v.Format.NamesAddress():
		a.scalar(v)
		a.emitAt(sampleOpOP_STORE, offset, 0)
		a.emitAt(sampleOpOP_FIELD, offset, 0)
		a.expression(fetch.Choose(nil, fetch.Expr{{Op: fetch.ProcessID}}, fetch.Constant(0)))
		a.emitAt(sampleOpOP_STORE, offset+scalarFieldSize, 0)
	case v.IsScalar():
		a.scalar(v)
		a.emitAt(sampleOpOP_STORE, offset, 0)
	case v.Kind == fetch.CommandName:
		a.emitAt(sampleOpOP_STORE_COMM, offset, 0)
	case v.Length != nil:
		a.expression(v.Expr)
		a.expression(v.Length)
		a.emitAt(sampleOpOP_STORE_COUNTED, offset, limit)
	default:
		a.expression(v.Expr)
		a.storeString(v, offset)
	}
}

// storeString reads the text that the top word points to, up to its NUL.
func (a *assembler) storeString(v fetch.Value, offset int) {
	op, limit := sampleOpOP_STORE_STRING, textLimit(v, a.stringLength)
	if v.Size == limit {
		op = sampleOpOP_STORE_CHARS
	}
	a.emitAt(op, offset, int64(limit))
}

// save stores the words that the exit of this call needs. They lie first among
// the values, and so go wherever the call's record goes.
func (a *assembler) save(words []fetch.Expr) {
	for i, word := range words {
		a.expression(word)
		a.emitAt(sampleOpOP_STORE, i*scalarFieldSize, 0)
	}
}

// forgetSaved keeps saved words from telling groups apart.
func (a *assembler) forgetSaved(count int) {
	a.save(slices.Repeat([]fetch.Expr{fetch.Constant(0)}, count))
}

// measure hands the value called name, if this site has it, to op.
func (a *assembler) measure(name string, op sampleOp) {
	for _, v := range a.site.Values {
		if name == "" || v.Name != name || v.Unavailable.IsSet() {
			continue
		}
		if !v.IsScalar() || v.Kind == fetch.Float {
			a.fail(fmt.Errorf("--hist and --weight take an integer, which %s is not", name))
			return
		}
		a.scalar(v)
		a.emit(op, bit[int64](v.Kind == fetch.Signed))
	}
}

func bit[Integer uint32 | int | int64 | uint64](truth bool) Integer {
	if truth {
		return 1
	}
	return 0
}
