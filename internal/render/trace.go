package render

import (
	"fmt"
	"strconv"

	"utrace/internal/result"
)

// HitFormat writes a trace. Each method appends to out.
type HitFormat interface {
	AppendStart(out []byte) []byte
	AppendHit(out []byte, hit *result.Hit) []byte
	// AppendEnd may leave the summary to be shown elsewhere.
	AppendEnd(out []byte, summary result.Summary) []byte
}

// SummaryText is the last line of a trace for people.
func SummaryText(s result.Summary) string {
	text := fmt.Sprintf("%s, %s lost", plural(s.Events, "event"), FormatCount(s.Lost))
	if s.Skipped > 0 {
		text += fmt.Sprintf(", %s left out by --sample", FormatCount(s.Skipped))
	}
	if s.Unfinished > 0 {
		text += ", " + plural(s.Unfinished, "unfinished call")
	}
	return text + "; the probes added about " + FormatDuration(uint64(s.Overhead)) + " to the target"
}

// JSONLines writes one object per hit, then the summary.
type JSONLines struct{ stacks stackCache }

// AppendStart writes nothing.
func (*JSONLines) AppendStart(out []byte) []byte { return out }

// AppendHit writes one line.
func (j *JSONLines) AppendHit(out []byte, hit *result.Hit) []byte {
	out = strconv.AppendUint(append(out, `{"time_ns":`...), hit.Time, 10)
	out = appendJSONString(append(out, `,"event":`...), hit.Event)
	out = appendJSONString(append(out, `,"site":`...), hit.Site)
	out = appendID(append(out, `,"pid":`...), hit.PID, "null")
	out = appendID(append(out, `,"tid":`...), hit.TID, "null")
	out = appendJSONString(append(out, `,"comm":`...), hit.Comm)
	out = AppendJSONObject(append(out, `,"args":`...), hit.Values)
	out = appendCaveats(append(out, ','), hit.Values)
	if hit.Timed {
		out = strconv.AppendUint(append(out, `,"duration_ns":`...), hit.Duration, 10)
		out = strconv.AppendUint(append(out, `,"uncertainty_ns":`...), hit.Uncertainty, 10)
	}
	return append(j.stacks.appendHitJSON(out, hit.Stack), "}\n"...)
}

// AppendEnd writes the summary.
func (*JSONLines) AppendEnd(out []byte, s result.Summary) []byte {
	out = fmt.Appendf(out, `{"summary":{"events":%d,"lost":%d,"skipped":%d,`, s.Events, s.Lost, s.Skipped)
	out = fmt.Appendf(out, `"unfinished":%d,"undecided":%d,"overhead_ns":%d`, s.Unfinished, s.Undecided, s.Overhead)
	return append(out, "}}\n"...)
}

// appendID writes unknown for a task outside utrace's pid namespace.
func appendID(out []byte, id uint32, unknown string) []byte {
	if id == 0 {
		return append(out, unknown...)
	}
	return strconv.AppendUint(out, uint64(id), 10)
}

// CSVLines writes a heading, then one row per hit.
type CSVLines struct {
	// Stacks adds a column with the functions of the stack.
	Stacks bool
	// Timed adds a last column with the uncertainty of durations.
	Timed bool

	stacks stackCache
}

// AppendStart writes the heading.
func (c *CSVLines) AppendStart(out []byte) []byte {
	out = append(out, "time_ns,event,site,pid,tid,comm,duration_ns,args"...)
	if c.Stacks {
		out = append(out, ",stack"...)
	}
	if c.Timed {
		out = append(out, ",uncertainty_ns"...)
	}
	return append(out, '\n')
}

// AppendHit writes one row, with the values as a JSON object.
func (c *CSVLines) AppendHit(out []byte, hit *result.Hit) []byte {
	out = append(strconv.AppendUint(out, hit.Time, 10), ',')
	out = append(appendField(out, Escape(hit.Event), ","), ',')
	out = append(appendField(out, Escape(hit.Site), ","), ',')
	out = append(appendID(out, hit.PID, ""), ',')
	out = append(appendID(out, hit.TID, ""), ',')
	out = append(appendField(out, Escape(string(hit.Comm)), ","), ',')
	if hit.Timed {
		out = strconv.AppendUint(out, hit.Duration, 10)
	}
	out = appendField(append(out, ','), string(AppendJSONObject(nil, hit.Values)), ",")
	out = c.stacks.appendStack(out, hit.Stack, func(out []byte) []byte {
		return appendField(append(out, ','), stackPath(hit.Stack), ",")
	})
	if c.Timed {
		out = append(out, ',')
	}
	if hit.Timed {
		out = strconv.AppendUint(out, hit.Uncertainty, 10)
	}
	return append(out, '\n')
}

// AppendEnd writes nothing.
func (*CSVLines) AppendEnd(out []byte, _ result.Summary) []byte { return out }

// Warnings says what a table would, for outputs that have no row per event.
func Warnings(s *result.Snapshot) (warnings []string) {
	const most = 10
	for i := range s.Events {
		e := &s.Events[i]
		if e.Status != result.OK {
			warnings = append(warnings, fmt.Sprintf("%s: %s: %s", e.Name, e.Status, e.ReasonText()))
		}
		if e.Count+e.Undecided+e.Unreturned > 0 || len(s.Events) <= most {
			for _, note := range Caveats(e) {
				warnings = append(warnings, e.Name+": "+note)
			}
		}
	}
	if len(warnings) > most {
		rest := fmt.Sprintf("and %d more such notes, which 'utrace stat' shows", len(warnings)-most)
		warnings = append(warnings[:most], rest)
	}
	return append(warnings, s.Notes...)
}
