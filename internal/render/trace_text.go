package render

import (
	"fmt"
	"strconv"
	"unicode/utf8"

	"utrace/internal/escape"
	"utrace/internal/result"
)

const (
	timeWidth     = 11
	commWidth     = 15
	idWidth       = 7
	durationWidth = 8
	// A longer event name is not cut, but does not widen the column.
	mostEventWidth = 40
	spaces         = "                                        "
)

// TextLines writes one aligned line per hit.
type TextLines struct {
	// Start is the time that is shown as 0.
	Start      uint64
	EventWidth int
	// Timed adds a column for durations.
	Timed bool
	// Heading is for a terminal: elsewhere every line is a hit.
	Heading bool

	stacks stackCache
}

// AppendStart writes the heading.
func (t *TextLines) AppendStart(out []byte) []byte {
	if !t.Heading {
		return out
	}
	out = fmt.Appendf(out, "%*s %-*s %*s %*s ", timeWidth, "TIME", commWidth, "COMM", idWidth, "PID", idWidth, "TID")
	if t.Timed {
		out = fmt.Appendf(out, "%*s ", durationWidth, "DURATION")
	}
	return fmt.Appendf(out, " %-*s  VALUES\n", min(t.EventWidth, mostEventWidth), "EVENT")
}

// AppendHit writes one line.
func (t *TextLines) AppendHit(out []byte, hit *result.Hit) []byte {
	out = t.appendColumns(out, hit, hit.Time)
	start := len(out)
	out = escape.Append(out, []byte(hit.Event))
	if len(hit.Values) > 0 {
		out = append(padRight(out, start, min(t.EventWidth, mostEventWidth)), "  "...)
		out = result.AppendValues(out, hit.Values)
	}
	return t.stacks.appendBelowHit(append(out, '\n'), hit.Stack)
}

// AppendEnd writes nothing.
func (t *TextLines) AppendEnd(out []byte, _ result.Summary) []byte { return out }

// appendColumns writes what comes before the event's name.
func (t *TextLines) appendColumns(out []byte, hit *result.Hit, time uint64) []byte {
	var scratch [32]byte
	const million = 1_000_000
	micros := (max(time, t.Start) - t.Start) / 1000
	seconds := strconv.AppendUint(scratch[:0], micros/million, 10)
	// The extra million keeps the leading zeros, and its 1 becomes the point.
	stamp := strconv.AppendUint(seconds, million+micros%million, 10)
	stamp[len(seconds)] = '.'
	out = appendColumn(out, stamp, timeWidth)

	start := len(out)
	out = append(padRight(escape.Append(out, hit.Comm), start, commWidth), ' ')
	out = appendColumn(out, appendID(scratch[:0], hit.PID, "-"), idWidth)
	out = appendColumn(out, appendID(scratch[:0], hit.TID, "-"), idWidth)
	if hit.Timed {
		duration := result.Figure{Value: hit.Duration, Uncertainty: hit.Uncertainty}
		out = appendColumn(out, appendFigure(scratch[:0], duration), durationWidth)
	} else if t.Timed {
		out = appendColumn(out, nil, durationWidth)
	}
	return append(out, ' ')
}

// appendColumn aligns text to the right.
func appendColumn(out, text []byte, width int) []byte {
	return append(append(append(out, spaces[:max(width-len(text), 0)]...), text...), ' ')
}

func padRight(out []byte, start, width int) []byte {
	return append(out, spaces[:max(width-utf8.RuneCount(out[start:]), 0)]...)
}
