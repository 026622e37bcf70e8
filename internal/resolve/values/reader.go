package values

import (
	"cmp"
	"errors"
	"slices"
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
}

// NewReader checks what can be checked without a file. With latency, a function's
// entry also has a result.
func NewReader(probe *spec.Probe, latency bool) (*Reader, error) {
	r := &Reader{}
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
	if !hasResult && slices.ContainsFunc(r.requests, func(q request) bool { return q.value.Root == spec.Result }) {
		return nil, errors.New("$retval exists only when a function returns: probe FUNC%return, or use --latency")
	}
	return r, nil
}

// logic numbers the comparisons, which follow the shown values in requests.
func (r *Reader) logic(condition *spec.Condition, shown int) *fetch.Condition {
	switch condition.Operator {
	case spec.Not:
		return &fetch.Condition{Logic: fetch.Not, Left: r.logic(condition.Left, shown)}
	case spec.And:
		return &fetch.Condition{Logic: fetch.Both, Left: r.logic(condition.Left, shown), Right: r.logic(condition.Right, shown)}
	case spec.Or:
		return &fetch.Condition{Logic: fetch.Either, Left: r.logic(condition.Left, shown), Right: r.logic(condition.Right, shown)}
	}
	index := len(r.requests) - shown
	r.requests = append(r.requests, request{value: condition.Value, test: condition, index: index})
	return &fetch.Condition{Logic: fetch.Compare, Comparison: index}
}

// Read compiles the wanted values as they are at the location itself; results as
// they are at a return instruction of its function.
func (r *Reader) Read(at Location, wanted Selection) Reading {
	var out Reading
	for i := range r.requests {
		q := &r.requests[i]
		value := q.value
		if wanted != Everything {
			value = at.Compiler.asResult(at, value)
		}
		if isResult := value.Root == spec.Result; isResult && wanted&Results == 0 || !isResult && wanted&EntryValues == 0 {
			continue
		}
		values, err := r.compile(at, q, value, &out)
		q.compiled, q.failure = q.compiled || err == nil, cmp.Or(q.failure, err)
		if q.test == nil {
			out.show(values)
		}
		if q.value.Root == spec.Register {
			out.fromRegisters = append(out.fromRegisters, q.value.Name)
		}
	}
	return out
}

func (r *Reader) compile(at Location, q *request, wanted spec.Value, out *Reading) ([]fetch.Value, error) {
	values, err := at.Compiler.values(at, wanted)
	if pointsToText(values, q.test) {
		wanted.Type.Kind = spec.String
		values, err = at.Compiler.values(at, wanted)
	}
	if err != nil {
		values = []fetch.Value{unavailable(q.value.Name, err)}
	}
	if q.value.Root == spec.Result && at.Function != nil {
		r.note(resultCaveats(at.Function)...)
	}
	if q.test == nil {
		return values, err
	}
	comparison := fetch.Comparison{Value: unavailable(q.value.Name, err)}
	if err == nil {
		if comparison, err = r.compare(values, q.test); err != nil {
			comparison = fetch.Comparison{Value: unavailable(q.value.Name, err)}
		} else {
			r.note(doubts(at, values[0], q.test)...)
		}
	}
	comparison.Index = q.index
	out.Comparisons = append(out.Comparisons, comparison)
	return values, err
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
