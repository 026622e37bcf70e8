package top

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"utrace/internal/render"
	"utrace/internal/result"
)

// page collects the lines of an open row.
type page []line

func (p *page) add(format string, args ...any) {
	*p = append(*p, line{plain, fmt.Sprintf(format, args...)})
}

func (p *page) section(title string, lines []string) {
	*p = append(*p, line{}, line{bold, title})
	for _, text := range lines {
		p.add("  %s", text)
	}
}

func (m *model) detail(r *row) []line {
	p := page{{reversed, render.Escape(r.Name)}}
	p.add("%s hits, now %s  %s",
		render.FormatCount(r.Count), render.FormatRate(r.rate(), time.Second), sparkline(r.rates, len(r.rates)))
	if r.ReasonText() != "" {
		p.add("%s: %s", r.Status, render.Escape(r.ReasonText()))
	}
	for _, note := range render.Caveats(r.Event) {
		p.add("note: %s", render.Escape(note))
	}
	if l := r.Latency; l != nil && l.Calls > 0 {
		d := render.FormatFigure
		figures := fmt.Sprintf("min %s  mean %s +-%s  p50 %s  p99 %s  max %s  unfinished %d",
			d(l.FigureAt(l.Min)), d(r.mean), render.FormatDuration(r.mean.Uncertainty),
			d(l.FigureAt(l.Percentile(50))), d(r.p99), d(l.FigureAt(l.Max)), l.Unfinished)
		p.section("Duration", append([]string{figures}, render.DrawDurations(l)...))
		p.add("  %s", render.TooShortLegend)
	} else if l != nil && l.Unfinished > 0 {
		p.section("Duration", []string{fmt.Sprintf("none timed  unfinished %d", l.Unfinished)})
	}
	if r.Histogram != nil {
		p.section("Histogram of "+render.Escape(r.Histogram.Name), render.DrawValues(r.Histogram))
	}
	values := regroup(r.Event, func(g result.Group) result.Group {
		return result.Group{Values: g.Values, Count: g.Count}
	})
	if len(values.Groups) > 0 && len(values.Groups[0].Values) > 0 {
		p.section("Top values", groupLines(values, mostValues))
	}
	switch {
	case m.stacks == nil:
		p.section("Top stacks", groupLines(regroup(r.Event, func(g result.Group) result.Group {
			return result.Group{Stack: g.Stack, Count: g.Count}
		}), mostStacks))
	case len(m.stacks.Groups) == 0:
		p.section("Top stacks", []string{"Waiting for a hit: stacks are taken while a row is open."})
	default:
		p.section("Top stacks, while this row was open", groupLines(m.stacks, mostStacks))
	}
	return p
}

// regroup merges an event's groups by the part of each that keep returns.
func regroup(event *result.Event, keep func(result.Group) result.Group) *result.Event {
	groups := slices.Clone(event.Groups)
	for i := range groups {
		groups[i] = keep(groups[i])
	}
	return &result.Event{Groups: result.MergeGroups(groups), Overflow: event.Overflow}
}

func groupLines(event *result.Event, most int) (lines []string) {
	all, rest := event.Overflow, event.Overflow
	for i, g := range event.Groups {
		all += g.Count
		if i >= most {
			rest += g.Count
		}
	}
	width := len(render.FormatCount(all))
	share := func(count uint64) string {
		return fmt.Sprintf("%*s %5.1f%%  ", width, render.FormatCount(count), 100*float64(count)/float64(all))
	}
	for _, g := range event.Groups[:min(len(event.Groups), most)] {
		lead := share(g.Count)
		text := result.AppendValues([]byte(lead), g.Values)
		if g.Stack != nil {
			text = append(text, render.AppendStackLines(nil, g.Stack, strings.Repeat(" ", len(lead)))[len(lead):]...)
		}
		lines = append(lines, strings.Split(strings.TrimSuffix(string(text), "\n"), "\n")...)
	}
	if rest > 0 {
		lines = append(lines, share(rest)+"(others)")
	}
	return lines
}
