package resolve

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"utrace/internal/fetch"
	"utrace/internal/reason"
	"utrace/internal/resolve/place"
	"utrace/internal/spec"
)

// selection picks values by when they exist.
type selection uint8

const (
	entryValues selection = 1 << iota
	results
	everything = entryValues | results
)

// reading is what one site fetches.
type reading struct {
	values      []fetch.Value
	comparisons []fetch.Comparison
	// fromRegisters holds the names of the values that %REGISTER gave.
	fromRegisters []string
}

// question is a value that a probe shows or compares.
type question struct {
	value spec.Value
	// test is the comparison that the value is for, or nil.
	test  *spec.Condition
	index int
	// failure is the first error; it stops the run unless some site has an answer.
	failure  error
	answered bool
}

// reader compiles one probe's values and condition at each of its spots.
type reader struct {
	questions []question
	condition *fetch.Condition
	notes     []string
}

func newReader(probe *spec.Probe, latency bool) (*reader, error) {
	r := &reader{}
	for _, value := range probe.Values {
		if slices.ContainsFunc(r.questions, func(q question) bool { return q.value.Name == value.Name }) {
			return nil, errors.New("two values are named " + value.Name + "; name one of them with NAME=")
		}
		r.questions = append(r.questions, question{value: value})
	}
	if probe.Condition != nil {
		r.condition = r.logic(probe.Condition, len(r.questions))
	}
	hasResult := probe.Point.Return || probe.End != nil && probe.End.Return || probe.End == nil && latency
	if !hasResult && slices.ContainsFunc(r.questions, func(q question) bool { return q.value.Root == spec.Result }) {
		return nil, errors.New("$retval exists only when a function returns: probe FUNC%return, or use --latency")
	}
	return r, nil
}

// logic numbers the comparisons, which follow the shown values in questions.
func (r *reader) logic(condition *spec.Condition, shown int) *fetch.Condition {
	switch condition.Operator {
	case spec.Not:
		return &fetch.Condition{Logic: fetch.Not, Left: r.logic(condition.Left, shown)}
	case spec.And:
		return &fetch.Condition{Logic: fetch.Both, Left: r.logic(condition.Left, shown), Right: r.logic(condition.Right, shown)}
	case spec.Or:
		return &fetch.Condition{Logic: fetch.Either, Left: r.logic(condition.Left, shown), Right: r.logic(condition.Right, shown)}
	}
	index := len(r.questions) - shown
	r.questions = append(r.questions, question{value: condition.Value, test: condition, index: index})
	return &fetch.Condition{Logic: fetch.Compare, Comparison: index}
}

// read compiles the wanted values as they are at the spot itself; results as
// they are at a return instruction of its function.
func (r *reader) read(at spot, wanted selection) reading {
	var out reading
	if at.skip.IsSet() {
		return out
	}
	for i := range r.questions {
		q := &r.questions[i]
		value := q.value
		if wanted != everything {
			value = at.binary.asResult(at, value)
		}
		if isResult := value.Root == spec.Result; isResult && wanted&results == 0 || !isResult && wanted&entryValues == 0 {
			continue
		}
		values, err := r.answer(at, q, value, &out)
		q.answered, q.failure = q.answered || err == nil, cmp.Or(q.failure, err)
		if q.test == nil {
			out.show(values)
		}
		if q.value.Root == spec.Register {
			out.fromRegisters = append(out.fromRegisters, q.value.Name)
		}
	}
	return out
}

func (r *reader) answer(at spot, q *question, wanted spec.Value, out *reading) ([]fetch.Value, error) {
	values, err := at.binary.values(at, wanted)
	if pointsToText(values, q.test) {
		wanted.Type.Kind = spec.String
		values, err = at.binary.values(at, wanted)
	}
	if err != nil {
		values = []fetch.Value{unavailable(q.value.Name, err)}
	}
	if q.value.Root == spec.Result && at.function != nil {
		r.notes = appendNew(r.notes, resultCaveats(at.function)...)
	}
	if q.test == nil {
		return values, err
	}
	comparison := fetch.Comparison{Value: unavailable(q.value.Name, err)}
	if err == nil {
		if comparison, err = r.compare(values, q.test); err != nil {
			comparison = fetch.Comparison{Value: unavailable(q.value.Name, err)}
		} else {
			r.notes = appendNew(r.notes, doubts(at, values[0], q.test)...)
		}
	}
	comparison.Index = q.index
	out.comparisons = append(out.comparisons, comparison)
	return values, err
}

// neverRead returns the error of a value that is wrong at every site, as a
// misspelt one is. One that is only wrong at some is unavailable there.
func (r *reader) neverRead() error {
	if r == nil {
		return nil
	}
	for _, q := range r.questions {
		if !q.answered && q.failure != nil {
			return q.failure
		}
	}
	return nil
}

func (r *reader) comparisons() int {
	if last := len(r.questions) - 1; last >= 0 && r.questions[last].test != nil {
		return r.questions[last].index + 1
	}
	return 0
}

func (r *reader) takeNotes() []string {
	notes := r.notes
	r.notes = nil
	return notes
}

// moveToExit makes FUNC%return read there all but the parameters and locals,
// and reports whether any of them needs a probe inside the function.
func moveToExit(entry, exit *reading) (inPlace bool) {
	holdsAtExit := func(value fetch.Value) bool {
		var needs place.Needs
		needs.Add(value)
		isRegister := slices.Contains(entry.fromRegisters, value.Name)
		holds := isRegister || needs.Registers == 0
		inPlace = inPlace || isRegister || holds && usesFileAddress(value)
		return holds
	}
	var early, late reading
	for _, value := range entry.values {
		if holdsAtExit(value) {
			late.values = append(late.values, value)
		} else {
			early.values = append(early.values, value)
		}
	}
	for _, comparison := range entry.comparisons {
		if holdsAtExit(comparison.Value) {
			late.comparisons = append(late.comparisons, comparison)
		} else {
			early.comparisons = append(early.comparisons, comparison)
		}
	}
	*entry = early
	exit.join(late)
	return inPlace
}

func usesFileAddress(value fetch.Value) bool {
	return slices.ContainsFunc(value.Expr, func(step fetch.Step) bool { return step.Op == fetch.Address }) ||
		slices.ContainsFunc(value.Members, usesFileAddress)
}

// show adds the values that are not there yet, as a set may repeat a named one.
func (r *reading) show(values []fetch.Value) {
	for _, value := range values {
		if !slices.ContainsFunc(r.values, func(v fetch.Value) bool { return v.Name == value.Name }) {
			r.values = append(r.values, value)
		}
	}
}

func (r *reading) join(other reading) {
	r.values, r.comparisons = append(r.values, other.values...), append(r.comparisons, other.comparisons...)
}

// lost makes every value unavailable.
func (r *reading) lost(text string) reading {
	why := reason.Overwritten.Because(text)
	for i, value := range r.values {
		r.values[i] = fetch.Value{Name: value.Name, Unavailable: why}
	}
	for i, comparison := range r.comparisons {
		r.comparisons[i].Value = fetch.Value{Name: comparison.Value.Name, Unavailable: why}
	}
	return *r
}

func (r *reading) isEmpty() bool { return len(r.values)+len(r.comparisons) == 0 }

func (r *reading) needs() place.Needs {
	var needs place.Needs
	needs.Add(r.values...)
	for _, comparison := range r.comparisons {
		needs.Add(comparison.Value)
	}
	return needs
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
