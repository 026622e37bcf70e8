package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"utrace/internal/result"
)

const (
	defaultTableGroups = 10
	// More zeros than this fold into one line.
	mostZeroRows = 3
	// Only so many events, or groups of one, get a distribution drawn.
	mostDrawings = 5
	numberWidth  = 9
	countWidth   = 13
)

// timeColumns ends with the uncertainty of an average call.
var timeColumns = append(slices.Clip(latencyColumns), "+-")

// table is the state of one AppendTable.
type table struct {
	Stat
	out   []byte
	timed bool
	// margin is as wide as the numbers.
	margin   string
	drawings int
	keys     []result.EventKey
	stacks   stackCache
}

// AppendTable writes the events for people to read, most frequent first.
func (s Stat) AppendTable(out []byte) []byte {
	t := &table{Stat: s, out: append(out, '\n'), keys: s.Keys()}
	for i := range s.Events {
		t.timed = t.timed || s.Events[i].Latency != nil
	}
	if s.IntervalEnd > 0 {
		t.line("at %.3f s", s.IntervalEnd.Seconds())
	}
	heading := t.numbers("count", "rate", timeColumns)
	t.margin = strings.Repeat(" ", countWidth+2)
	t.line("%s  event", heading)

	var zeros []int
	order := s.byCount()
	for _, i := range order {
		if isPlainZero(&s.Events[i]) {
			zeros = append(zeros, i)
		}
	}
	for _, i := range order {
		if len(zeros) <= mostZeroRows || !isPlainZero(&s.Events[i]) {
			t.event(i)
		}
	}
	if len(zeros) > mostZeroRows {
		t.line("%s  %s more events: %s, %s, ...", t.numbers("0", "", nil), FormatCount(uint64(len(zeros))),
			Escape(s.Events[zeros[0]].Name), Escape(s.Events[zeros[1]].Name))
	}
	return t.out
}

func isPlainZero(e *result.Event) bool {
	return e.Count == 0 && e.Status == result.OK && e.Undecided+e.Unreturned == 0 &&
		(e.Latency == nil || e.Latency.Calls == 0)
}

// AppendFooter ends a table.
func (s Stat) AppendFooter(out []byte) []byte {
	out = append(out, '\n')
	for _, note := range s.Notes {
		out = fmt.Appendf(out, "note: %s\n", Escape(note))
	}
	var timed, corrected bool
	for i := range s.Events {
		if l := s.Events[i].Latency; l != nil {
			timed, corrected = timed || l.Calls > 0, corrected || l.Correction > 0
		}
	}
	if corrected {
		out = append(out, "The probes' own cost is taken out of these times.\n"...)
	}
	if timed {
		out = append(out, "+- is the uncertainty of an average call; "+TooShortLegend+".\n"...)
	}
	runs := s.runCount()
	if runs > 1 {
		out = fmt.Appendf(out,
			"Counts and the next line are means of %d runs; groups and latencies cover all runs.\n", runs)
	}
	return fmt.Appendf(out, "%.6f s elapsed; the probes added about %s to the target\n",
		s.Elapsed.Seconds()/float64(runs), FormatDuration(uint64(s.Overhead)/uint64(runs)))
}

func (t *table) line(format string, args ...any) {
	t.out = append(fmt.Appendf(t.out, format, args...), '\n')
}

func (t *table) numbers(count, rate string, times []string) string {
	text := fmt.Sprintf("%*s %*s", countWidth, count, numberWidth, rate)
	for i := range timeColumns {
		if t.timed && times == nil {
			text += strings.Repeat(" ", numberWidth-1)
		} else if t.timed {
			text += fmt.Sprintf("%*s", numberWidth-1, times[i])
		}
	}
	return text
}

func latencyCells(l *result.Latency) (columns []string) {
	if l == nil || l.Calls == 0 {
		return nil
	}
	for _, figure := range latencyFigures(l) {
		columns = append(columns, FormatFigure(figure))
	}
	return append(columns, FormatDuration(l.MeanFigure().Uncertainty))
}

func (t *table) event(number int) {
	e := &t.Events[number]
	if e.Status == result.Skipped {
		t.line("%s  %s  (%s)", t.numbers("skipped", "", nil), Escape(e.Name), Escape(e.ReasonText()))
		return
	}
	var remarks []string
	if len(t.Runs) > 1 {
		remarks = append(remarks, fmt.Sprintf("+- %.2f%%", t.spread(t.keys[number])))
	}
	if unfinished := unfinishedRemark(e.Latency); unfinished != "" {
		remarks = append(remarks, unfinished)
	}
	if e.Status == result.Partial {
		remarks = append(remarks, "partial: "+Escape(e.ReasonText()))
	}
	name := Escape(e.Name)
	if len(remarks) > 0 {
		name += "  (" + strings.Join(remarks, "; ") + ")"
	}
	count, rate := t.meanText(e.Count, FormatCount), FormatRate(float64(e.Count), t.Elapsed)
	t.line("%s  %s", t.numbers(count, rate, latencyCells(e.Latency)), name)
	t.groups(e)
	for _, note := range Caveats(e) {
		t.line("%snote: %s", t.margin, Escape(note))
	}
	if e.Latency != nil && e.Latency.Calls > 0 && t.drawings < mostDrawings {
		t.drawings++
		t.drawing("duration", DrawDurations(e.Latency))
	}
	if e.Histogram != nil && e.Count > 0 {
		t.drawing(e.Histogram.Name, DrawValues(e.Histogram))
	}
}

// unfinishedRemark is empty if the times beside it cover every call.
func unfinishedRemark(l *result.Latency) string {
	if l == nil || l.Unfinished == 0 {
		return ""
	}
	return FormatCount(l.Calls) + " timed, " + FormatCount(l.Unfinished) + " unfinished"
}

func (t *table) groups(e *result.Event) {
	row := func(count uint64, latency *result.Latency, label string) {
		share := fmt.Sprintf("%.1f%%", 100*float64(count)/float64(max(e.Count, count, 1)))
		t.line("%s    %s", t.numbers(FormatCount(count), share, latencyCells(latency)), label)
	}
	shown, others := topGroups(e.Groups, cmp.Or(t.Top, defaultTableGroups))
	for _, g := range shown {
		label := string(result.AppendValues(nil, g.Values))
		if e.Weight != 0 {
			label = strings.TrimLeft(fmt.Sprintf("%s  (weight %d)", label, g.Weight), " ")
		}
		if unfinished := unfinishedRemark(g.Latency); unfinished != "" {
			label += "  (" + unfinished + ")"
		}
		if g.Stack != nil {
			label = string(t.stacks.appendLines([]byte(label+"\n"), g.Stack, spaces[:countWidth+numberWidth+5]))
			// The first frame takes the place of a label, unless times are in the way.
			if !t.timed {
				label = strings.TrimLeft(label, " \n")
			}
		}
		row(g.Count, g.Latency, label)
		if g.Histogram != nil && len(shown) > 1 && len(shown) <= mostDrawings {
			t.drawing(g.Histogram.Name, DrawValues(g.Histogram))
		}
	}
	if len(shown) < len(e.Groups) {
		row(others, nil, fmt.Sprintf("(%s more; --top N shows them)", FormatCount(uint64(len(e.Groups)-len(shown)))))
	}
	if e.Overflow > 0 {
		row(e.Overflow, nil, "(overflow)")
	}
}

func (t *table) drawing(title string, lines []string) {
	t.line("\n%s%s", t.margin, Escape(title))
	for _, line := range lines {
		t.line("%s%s", t.margin, line)
	}
	t.line("")
}
