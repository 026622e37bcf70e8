package render

import (
	"fmt"
	"strconv"
	"strings"

	"utrace/internal/result"
)

// AppendCSV writes perf's fields for each event, then its own. An event's
// groups follow it, named EVENT{VALUES}.
func (s Stat) AppendCSV(out []byte, separator string) []byte {
	for i, key := range s.Keys() {
		e := &s.Events[i]
		row := func(count uint64, label string, latency *result.Latency) {
			out = s.spill(appendRecord(out, s.fieldsCSV(e, key, count, label, latency), separator))
		}
		row(e.Count, "", e.Latency)
		shown, others := topGroups(e.Groups, s.Top)
		for _, g := range shown {
			label := string(result.AppendValues(nil, g.Values))
			if g.Stack != nil {
				label = strings.TrimPrefix(label+" stack="+stackPath(g.Stack), " ")
			}
			row(g.Count, "{"+label+"}", g.Latency)
		}
		if others > 0 {
			row(others, "{others}", nil)
		}
		if e.Overflow > 0 {
			row(e.Overflow, "{overflow}", nil)
		}
	}
	return out
}

// fieldsCSV makes the row of an event, or of its group with that label.
func (s Stat) fieldsCSV(e *result.Event, key result.EventKey, count uint64, label string, l *result.Latency) []string {
	runs := int64(s.runCount())
	const mostFields = 24
	fields := make([]string, 0, mostFields)
	if s.IntervalEnd > 0 {
		fields = append(fields, fmt.Sprintf("%.9f", s.IntervalEnd.Seconds()))
	}
	value := s.meanText(count, func(n uint64) string { return strconv.FormatUint(n, 10) })
	if e.Status == result.Skipped {
		value = "<not counted>"
	}
	fields = append(fields, value, "", Escape(e.Name)+label)
	if runs > 1 && label == "" {
		fields = append(fields, fmt.Sprintf("%.2f%%", s.spread(key)))
	} else if runs > 1 {
		fields = append(fields, "") // Groups are not kept for each run.
	}
	fields = append(fields,
		fmt.Sprint(int64(s.Elapsed)/runs), fmt.Sprintf("%.2f", percentRunning(e)),
		fmt.Sprintf("%.3f", rate(float64(count), s.Elapsed)), "/sec", string(e.Status))
	if label == "" {
		remarks := strings.Join(append([]string{e.ReasonText()}, Caveats(e)...), "; ")
		fields = append(fields, Escape(strings.TrimPrefix(remarks, "; ")), fmt.Sprint(int64(e.Overhead)/runs))
	} else {
		fields = append(fields, "", "")
	}
	if l != nil {
		numbers := []uint64{l.Calls, l.Unfinished}
		for _, figure := range latencyFigures(l) {
			numbers = append(numbers, figure.Value)
		}
		for _, n := range append(numbers, l.MeanCorrection(), l.MeanFigure().Uncertainty) {
			fields = append(fields, strconv.FormatUint(n, 10))
		}
	}
	return fields
}

func appendRecord(out []byte, fields []string, separator string) []byte {
	for i, field := range fields {
		if i > 0 {
			out = append(out, separator...)
		}
		out = appendField(out, field, separator)
	}
	return append(out, '\n')
}
