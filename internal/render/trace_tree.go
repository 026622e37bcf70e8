package render

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

	"utrace/internal/escape"
	"utrace/internal/result"
)

const (
	// Indentation stops here, so that deep recursion stays readable.
	mostTreeIndent = 40
	// mostGivenUp bounds the memory of a trace in which many calls never end.
	mostGivenUp = 1 << 16
)

// Tree writes nested calls. A call's entry is held back until something in it
// is written, so a call without such callees takes one line, and one that was
// filtered out takes none.
//
// Nothing reports a call that is left by an exception or a longjmp, so the tree
// gives a call up once its strand's stack is in use by another. All work is done
// at the inner end of the open calls: a hit costs the same at any depth.
type Tree struct {
	TextLines
	// Unfiltered means that a call whose end does not come was not timed, and
	// so deserves a line.
	Unfiltered bool

	// open lists the calls and spans of each strand by the time of their entry.
	// Those whose entries are written come first.
	open map[strand][]openCall
	// spans lists the open spans once more, so that they are found at any depth of calls.
	spans map[spanKey][]spanStart
	// givenUp holds the calls that were shown as not timed. One on a fiber's
	// stack may end after all.
	givenUp map[callKey]bool
}

// strand is a thread or a goroutine.
type strand struct {
	pid uint32
	id  uint64
}

func strandOf(hit *result.Hit) strand { return strand{hit.PID, hit.Strand} }

// eventID tells the events of one trace apart.
type eventID struct {
	name   string
	number int
}

func eventOf(hit *result.Hit) eventID { return eventID{hit.Event, hit.EventNumber} }

// callKey is what the end of a call has in common with its entry.
type callKey struct {
	event eventID
	time  uint64
}

func callOf(hit *result.Hit) callKey { return callKey{eventOf(hit), hit.Time} }

// spanKey is shared by the spans that can nest in each other.
type spanKey struct {
	strand strand
	event  eventID
}

// spanStart is when, and how deep in the stack, an open span began.
type spanStart struct {
	time  uint64
	depth int64
}

// openCall has been entered and has not ended. Its entry may have been written,
// at a level of indentation.
type openCall struct {
	entry   result.Hit
	written bool
	level   int
}

// AppendHit writes a hit, with the entries of the calls that it is in.
func (t *Tree) AppendHit(out []byte, hit *result.Hit) []byte {
	if t.open == nil {
		t.open, t.spans, t.givenUp = map[strand][]openCall{}, map[spanKey][]spanStart{}, map[callKey]bool{}
	}
	key := strandOf(hit)
	calls := t.open[key]
	switch {
	case hit.Opening:
		out, calls = t.enter(out, calls, hit)
	case hit.Timed, hit.Filtered:
		out, calls = t.finish(out, calls, hit)
	default:
		out = t.appendInside(out, calls, hit, "")
	}
	t.open[key] = calls
	if len(calls) == 0 {
		delete(t.open, key)
	}
	return out
}

func (t *Tree) enter(out []byte, calls []openCall, hit *result.Hit) ([]byte, []openCall) {
	// A call that was left takes with it the calls that it made.
	firstLeft := len(calls)
	for i := len(calls) - 1; i >= 0 && calls[i].entry.Depth >= hit.Depth; i-- {
		if earlier := &calls[i].entry; !earlier.Span && wasLeft(earlier, hit) {
			firstLeft = i
		}
	}
	out, calls = t.giveUpCalls(out, calls, firstLeft)
	if hit.Span {
		// A span nests in one of its own event only if it starts deeper.
		key := spanKey{strandOf(hit), eventOf(hit)}
		starts := t.spans[key]
		for ; len(starts) > 0 && starts[len(starts)-1].depth >= hit.Depth; starts = starts[:len(starts)-1] {
			out, calls = t.giveUp(out, calls, findEntry(calls, callKey{key.event, starts[len(starts)-1].time}))
		}
		t.spans[key] = append(starts, spanStart{hit.Time, hit.Depth})
	}

	entry := *hit
	entry.Comm, entry.Values = bytes.Clone(hit.Comm), result.CloneValues(hit.Values)
	// Several events of one function end in the order in which they begin, so the first is innermost.
	place := len(calls)
	for place > 0 && !calls[place-1].written && calls[place-1].entry.Time == hit.Time {
		place--
	}
	return out, slices.Insert(calls, place, openCall{entry: entry})
}

// wasLeft judges a call that is at least as deep in the stack as a new entry. At
// the same depth it lives on if it has jumped there, which keeps the return address.
func wasLeft(call, entry *result.Hit) bool {
	switch {
	case call.Depth > entry.Depth:
		return true
	case entry.Span:
		return false
	}
	return eventOf(call) == eventOf(entry) || entry.Caller != 0 && entry.Caller != call.Caller
}

func (t *Tree) finish(out []byte, calls []openCall, hit *result.Hit) ([]byte, []openCall) {
	remark := ""
	if own := findEntry(calls, callOf(hit)); own >= 0 {
		if calls[own].entry.Span {
			t.forgetSpan(hit)
		} else {
			inside := own + 1
			for inside < len(calls) && isSameCall(&calls[own].entry, &calls[inside].entry) {
				inside++
			}
			out, calls = t.giveUpCalls(out, calls, inside)
		}
		if !hit.Filtered && own+1 < len(calls) {
			// What began in it and goes on, such as a span, comes before its end.
			out = t.writeEntries(out, calls)
		}
		call := calls[own]
		calls = slices.Delete(calls, own, own+1)
		if call.written {
			ofExit := hit.Values[min(len(call.entry.Values), len(hit.Values)):]
			return t.appendLine(out, hit, hit.End, treeLine{call.level, "} ", ofExit, ""}), calls
		}
	} else if key := callOf(hit); t.givenUp[key] {
		delete(t.givenUp, key)
		remark = " (resumed)"
	}
	if hit.Filtered {
		return out, calls
	}
	return t.appendInside(out, calls, hit, remark), calls
}

// isSameCall reports whether two events see one call, although their probes may have moved apart.
func isSameCall(a, b *result.Hit) bool {
	return a.Time == b.Time || a.Depth == b.Depth && a.Site == b.Site
}

func (t *Tree) forgetSpan(end *result.Hit) {
	key := spanKey{strandOf(end), eventOf(end)}
	starts := t.spans[key]
	i, _ := slices.BinarySearchFunc(starts, end.Time, func(s spanStart, time uint64) int {
		return cmp.Compare(s.time, time)
	})
	t.spans[key] = slices.Delete(starts, i, i+1)
	if len(starts) == 1 {
		delete(t.spans, key)
	}
}

// findEntry returns the place of a call, or -1.
func findEntry(calls []openCall, call callKey) int {
	later, _ := slices.BinarySearchFunc(calls, call.time+1, func(c openCall, time uint64) int {
		return cmp.Compare(c.entry.Time, time)
	})
	for i := later - 1; i >= 0 && calls[i].entry.Time == call.time; i-- {
		if eventOf(&calls[i].entry) == call.event {
			return i
		}
	}
	return -1
}

// giveUpCalls drops the calls from first on. Spans stay, since they outlive the function that starts them.
func (t *Tree) giveUpCalls(out []byte, calls []openCall, first int) ([]byte, []openCall) {
	for i := len(calls) - 1; i >= first; i-- {
		if !calls[i].entry.Span {
			out, calls = t.giveUp(out, calls, i)
		}
	}
	return out, calls
}

func (t *Tree) giveUp(out []byte, calls []openCall, i int) ([]byte, []openCall) {
	const remark = " (not timed)"
	if t.Unfiltered && i+1 < len(calls) {
		out = t.writeEntries(out, calls)
	}
	call := &calls[i]
	if call.written {
		out = t.appendLine(out, &call.entry, call.entry.Time, treeLine{call.level, "} ", nil, remark})
	} else if t.Unfiltered {
		out = t.appendInside(out, calls[:i], &call.entry, remark)
	}
	if len(t.givenUp) == mostGivenUp {
		clear(t.givenUp)
	}
	if call.written || t.Unfiltered {
		t.givenUp[callOf(&call.entry)] = true
	}
	return out, slices.Delete(calls, i, i+1)
}

// appendInside gives a hit one line, in the innermost of the calls.
func (t *Tree) appendInside(out []byte, calls []openCall, hit *result.Hit, remark string) []byte {
	out = t.writeEntries(out, calls)
	return t.appendLine(out, hit, hit.Time, treeLine{levelInside(calls), "", hit.Values, remark})
}

// levelInside needs the calls' entries to be written.
func levelInside(calls []openCall) int {
	if len(calls) == 0 {
		return 0
	}
	return calls[len(calls)-1].level + 1
}

func (t *Tree) writeEntries(out []byte, calls []openCall) []byte {
	first := len(calls)
	for first > 0 && !calls[first-1].written {
		first--
	}
	for i := first; i < len(calls); i++ {
		call := &calls[i]
		call.written, call.level = true, levelInside(calls[:i])
		out = t.appendLine(out, &call.entry, call.entry.Time, treeLine{call.level, "", call.entry.Values, " {"})
	}
	return out
}

// treeLine is what stands around an event's name.
type treeLine struct {
	level  int
	before string
	values []result.Value
	after  string
}

func (t *Tree) appendLine(out []byte, hit *result.Hit, time uint64, line treeLine) []byte {
	out = t.appendColumns(out, hit, time)
	for range min(line.level, mostTreeIndent) {
		out = append(out, "  "...)
	}
	out = escape.Append(append(out, line.before...), []byte(hit.Event))
	if len(line.values) > 0 {
		out = result.AppendValues(append(out, ' '), line.values)
	}
	return t.stacks.appendBelowHit(append(append(out, line.after...), '\n'), hit.Stack)
}

// AppendEnd closes the calls that are still open.
func (t *Tree) AppendEnd(out []byte, _ result.Summary) []byte {
	byTime := func(a, b []openCall) int { return cmp.Compare(a[0].entry.Time, b[0].entry.Time) }
	for _, calls := range slices.SortedFunc(maps.Values(t.open), byTime) {
		for len(calls) > 0 {
			out, calls = t.giveUp(out, calls, len(calls)-1)
		}
	}
	return out
}
