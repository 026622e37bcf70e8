package render

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

	"utrace/internal/escape"
	"utrace/internal/result"
)

// Indentation stops here, so that deep recursion stays readable.
const mostTreeIndent = 40

// Tree writes nested calls. A call's entry is held back until something in it
// is written, so a call without such callees takes one line, and one that was
// filtered out takes none.
type Tree struct {
	TextLines
	// Unfiltered means that a call whose end does not come was not timed, and
	// so deserves a line.
	Unfiltered bool
	open       map[strand][]openCall
}

// strand is a thread or a goroutine.
type strand struct {
	pid uint32
	id  uint64
}

// openCall has been entered and has not ended. Its entry may have been written.
type openCall struct {
	entry   result.Hit
	written bool
}

// AppendHit writes a hit, with the entries of the calls that it is in.
func (t *Tree) AppendHit(out []byte, hit *result.Hit) []byte {
	if t.open == nil {
		t.open = map[strand][]openCall{}
	}
	key := strand{hit.PID, hit.Strand}
	calls := t.open[key]
	switch {
	case hit.Opening:
		// What is deeper in the stack has been left, and so has an earlier call at
		// this depth, unless it jumped here.
		inside := slices.IndexFunc(calls, func(c openCall) bool {
			return c.entry.Depth > hit.Depth || c.entry.Depth == hit.Depth && (c.entry.Event == hit.Event || c.entry.Caller != hit.Caller)
		})
		out, calls = t.abandon(out, calls, inside)
		entry := *hit
		entry.Comm, entry.Values = bytes.Clone(hit.Comm), result.CloneValues(hit.Values)
		calls = append(calls, openCall{entry: entry})
	case hit.Timed, hit.Filtered:
		out, calls = t.finish(out, calls, hit)
	default:
		out = t.appendLine(t.writeEntries(out, calls), hit, hit.Time, len(calls), "", hit.Values, "")
	}
	t.open[key] = calls
	if len(calls) == 0 {
		delete(t.open, key)
	}
	return out
}

func (t *Tree) finish(out []byte, calls []openCall, hit *result.Hit) ([]byte, []openCall) {
	own := slices.IndexFunc(calls, func(c openCall) bool { return c.entry.Time == hit.Time && c.entry.Event == hit.Event })
	if own >= 0 {
		out, calls = t.abandon(out, calls, own+1)
		call := calls[own]
		calls = calls[:own]
		if call.written {
			return t.appendLine(out, hit, hit.End, own, "} ", hit.Values[len(call.entry.Values):], ""), calls
		}
	}
	if hit.Filtered {
		return out, calls
	}
	return t.appendLine(t.writeEntries(out, calls), hit, hit.Time, len(calls), "", hit.Values, ""), calls
}

func (t *Tree) writeEntries(out []byte, calls []openCall) []byte {
	for level := range calls {
		if call := &calls[level]; !call.written {
			out = t.appendLine(out, &call.entry, call.entry.Time, level, "", call.entry.Values, " {")
			call.written = true
		}
	}
	return out
}

// abandon drops the calls from first on, or none if that is negative.
func (t *Tree) abandon(out []byte, calls []openCall, first int) ([]byte, []openCall) {
	if first < 0 {
		return out, calls
	}
	for level := len(calls) - 1; level >= first; level-- {
		if entry := &calls[level].entry; calls[level].written {
			out = t.appendLine(out, entry, entry.Time, level, "} ", nil, " (not timed)")
		} else if t.Unfiltered {
			out = t.appendLine(t.writeEntries(out, calls[:level]), entry, entry.Time, level, "", entry.Values, " (not timed)")
		}
	}
	return out, calls[:first]
}

func (t *Tree) appendLine(out []byte, hit *result.Hit, time uint64, level int, before string, values []result.Value, after string) []byte {
	out = t.appendColumns(out, hit, time)
	for range min(level, mostTreeIndent) {
		out = append(out, "  "...)
	}
	out = escape.Append(append(out, before...), []byte(hit.Event))
	if len(values) > 0 {
		out = result.AppendValues(append(out, ' '), values)
	}
	return t.stacks.appendBelowHit(append(append(out, after...), '\n'), hit.Stack)
}

// AppendEnd closes the calls that are still open.
func (t *Tree) AppendEnd(out []byte, _ result.Summary) []byte {
	byTime := func(a, b []openCall) int { return cmp.Compare(a[0].entry.Time, b[0].entry.Time) }
	for _, calls := range slices.SortedFunc(maps.Values(t.open), byTime) {
		out, _ = t.abandon(out, calls, 0)
	}
	return out
}
