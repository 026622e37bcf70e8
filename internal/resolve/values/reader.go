package values

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"utrace/internal/fetch"
	"utrace/internal/reason"
	"utrace/internal/spec"
)

// Selection picks values by when they exist.
type Selection uint8

// The selections.
const (
	EntryValues Selection = 1 << iota
	Results
	Everything = EntryValues | Results
)

// request is a value that a probe shows or compares.
type request struct {
	value spec.Value
	// test is the comparison that the value is for, or nil.
	test  *spec.Condition
	index int
	// failure is the first error; it stops the run unless the value compiles at some site.
	failure  error
	compiled bool
}

// Reader compiles one probe's values and condition at each of its locations.
type Reader struct {
	requests  []request
	condition *fetch.Condition
	notes     []string
	// isReturn is set for FUNC%return, and isSpan for a span.
	isReturn, isSpan bool
}

// NewReader checks what can be checked without a file. With latency, a function's
// entry also has a result.
func NewReader(probe *spec.Probe, latency bool) (*Reader, error) {
	r := &Reader{isReturn: probe.Point.Return && probe.End == nil, isSpan: probe.End != nil}
	for _, value := range probe.Values {
		if slices.ContainsFunc(r.requests, func(q request) bool { return q.value.Name == value.Name }) {
			return nil, errors.New("two values are named " + value.Name + "; name one of them with NAME=")
		}
		r.requests = append(r.requests, request{value: value})
	}
	if probe.Condition != nil {
		r.condition = r.logic(probe.Condition, len(r.requests))
	}
	hasResult := probe.Point.Return || probe.End != nil && probe.End.Return || probe.End == nil && latency
	isAfter := func(value spec.Value) bool { return value.Root == spec.After }
	switch {
	case !hasResult && r.has(func(value spec.Value) bool { return value.Root == spec.Error }):
		return nil, errors.New("$error exists only when a function returns: probe FUNC%return, or use --latency")
	case !hasResult && r.has(isResult):
		return nil, errors.New("$retval exists only when a function returns: probe FUNC%return, or use --latency")
	case (!hasResult || r.isSpan) && r.has(isAfter):
		return nil, errors.New("after() reads when a function returns: probe FUNC%return, or FUNC with --latency")
	}
	return r, nil
}

// has reports whether test holds for any value of the probe, or any part of one.
func (r *Reader) has(test func(spec.Value) bool) bool {
	return slices.ContainsFunc(r.requests, func(q request) bool { return q.whole().Has(test) })
}

// sides are the one or two values of the request.
func (q *request) sides() []spec.Value {
	if q.test == nil || q.test.Other == nil || q.test.Literal.Kind != spec.NoLiteral && !q.value.Has(isVariable) {
		return []spec.Value{q.value}
	}
	return []spec.Value{q.value, *q.test.Other}
}

// whole is a value that has all parts of the request as its operands.
func (q *request) whole() spec.Value {
	if q.test == nil || q.test.Other == nil {
		return q.value
	}
	return spec.Value{Root: spec.Operation, Operands: []spec.Value{q.value, *q.test.Other}}
}

// logic numbers the comparisons, which follow the shown values in requests.
func (r *Reader) logic(condition *spec.Condition, shown int) *fetch.Condition {
	switch condition.Operator {
	case spec.Not:
		return &fetch.Condition{Logic: fetch.Not, Left: r.logic(condition.Left, shown)}
	case spec.And, spec.Or:
		logic := map[spec.Operator]fetch.Logic{spec.And: fetch.Both, spec.Or: fetch.Either}[condition.Operator]
		left := r.logic(condition.Left, shown)
		return &fetch.Condition{Logic: logic, Left: left, Right: r.logic(condition.Right, shown)}
	}
	index := len(r.requests) - shown
	r.requests = append(r.requests, request{value: condition.Value, test: condition, index: index})
	return &fetch.Condition{Logic: fetch.Compare, Comparison: index}
}

// Read compiles the wanted values as they are at the location itself; results,
// and what else must wait, as they are at a return instruction of its function.
func (r *Reader) Read(at Location, wanted Selection) Reading {
	var out Reading
	exit := &crossing{at: at, isReturn: r.isReturn}
	for i := range r.requests {
		q, e := &r.requests[i], evaluator{at: at}
		when := EntryValues
		if q.whole().Has(isResult) || wanted != Everything && exit.isLate(q.whole()) {
			when, e.crossing = Results, exit
		}
		if wanted&when == 0 {
			continue
		}
		err := r.compile(e, q, &out)
		q.compiled, q.failure = q.compiled || err == nil, cmp.Or(q.failure, err)
		if q.whole().Has(isRegister) && when == EntryValues && !q.whole().Has(isParameter) {
			out.fromRegisters = append(out.fromRegisters, q.name())
		}
		out.inPlace = out.inPlace || when == Results && r.isReturn && q.whole().Has(isRegister)
		if q.whole().Has(isResult) && at.Function != nil {
			r.note(resultCaveats(at.Function)...)
		}
		r.note(at.Compiler.goCaveats()...)
	}
	out.ForEntry = exit.saved
	return out
}

// name tells a request's value from those of the others.
func (q *request) name() string {
	if q.test == nil {
		return q.value.Name
	}
	return "if " + strconv.Itoa(q.index)
}

var errSpanCrossing = errors.New("in a span, a value cannot mix $retval with what is known only at a call's entry")

func (r *Reader) compile(e evaluator, q *request, out *Reading) (err error) {
	var values []fetch.Value
	var comparison fetch.Comparison
	if q.test == nil {
		values, err = e.values(q.value)
	} else {
		comparison, err = r.comparison(e, q.test)
		comparison.Value.Name = q.name()
		values = []fetch.Value{comparison.Value}
	}
	if missing, isMissing := errors.AsType[missingOperand](err); isMissing {
		values[0].Unavailable, err = missing.why, nil
	}
	for i := 0; i < len(values) && err == nil && e.crossing != nil; i++ {
		values[i] = e.crossing.finish(values[i])
		switch {
		case !r.isSpan || !values[i].Uses(fetch.Saved):
		case q.whole().Has(isParameter):
			err = errSpanCrossing
		default:
			values[i].Unavailable = reason.Overwritten.Because("finding it takes the call's entry, which a span lacks")
		}
	}
	if err != nil {
		values = []fetch.Value{unavailable(q.name(), err)}
	}
	if q.test != nil {
		comparison.Index, comparison.Value = q.index, values[0]
		out.Comparisons = append(out.Comparisons, comparison)
		return err
	}
	out.show(values)
	r.noteEarlyMemory(e, q.value, values)
	return err
}

// noteEarlyMemory warns that a buffer which the call fills is read before it is.
func (r *Reader) noteEarlyMemory(e evaluator, wanted spec.Value, values []fetch.Value) {
	if !r.isReturn || e.crossing != nil || !wanted.Has(isParameter) && !wanted.IsSet() {
		return
	}
	if slices.ContainsFunc(values, func(value fetch.Value) bool {
		return value.Uses(fetch.Register) && followsPointer(value, e.at.Compiler.file.ABI.StackPointer)
	}) {
		r.note(fmt.Sprintf("%s reads memory as it was at the entry; after(%[1]s) reads it at the return", wanted.Text))
	}
}

// LacksError says why the function that starts at a location has no $error, if it has none.
func LacksError(at Location) error {
	if at.Function == nil {
		return errors.New("only a function that is not inlined has one")
	}
	_, err := at.Compiler.values(at, spec.Value{Root: spec.Error, Name: "error", Text: "$error"})
	if why, _ := errors.AsType[reason.Reason](err); why.Code == reason.NoErrorResult {
		return err
	}
	return nil
}

// NeverRead returns the error of a value that is wrong at every site, as a
// misspelt one is. One that is only wrong at some is unavailable there.
func (r *Reader) NeverRead() error {
	if r == nil {
		return nil
	}
	for _, q := range r.requests {
		if !q.compiled && q.failure != nil {
			return q.failure
		}
	}
	return nil
}

// Condition joins the comparisons that Read compiles. It is nil without any.
func (r *Reader) Condition() *fetch.Condition { return r.condition }

// Comparisons is the number of comparisons in the condition.
func (r *Reader) Comparisons() int {
	if last := len(r.requests) - 1; last >= 0 && r.requests[last].test != nil {
		return r.requests[last].index + 1
	}
	return 0
}

func (r *Reader) note(notes ...string) {
	for _, note := range notes {
		if !slices.Contains(r.notes, note) {
			r.notes = append(r.notes, note)
		}
	}
}

// TakeNotes returns the notes on the values that were read since its last call.
func (r *Reader) TakeNotes() []string {
	notes := r.notes
	r.notes = nil
	return notes
}

// unavailable keeps the first clause of an error, whose rest is advice.
func unavailable(name string, err error) fetch.Value {
	value := fetch.Value{Name: name, Size: 8}
	if err != nil {
		value.Unavailable = reason.NotAtSite.Of(err)
		value.Unavailable.Text, _, _ = strings.Cut(strings.ReplaceAll(err.Error(), "\n", ";"), ";")
	}
	return value
}
