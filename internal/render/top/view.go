package top

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"utrace/internal/render"
	"utrace/internal/result"
)

// Styles are attributes, not colours, so they suit any terminal and NO_COLOR.
const (
	plain    = ""
	bold     = "\x1b[1m"
	faint    = "\x1b[2m"
	reversed = "\x1b[7m"
)

const (
	// A narrow screen gives up the sparkline, and then latencies, to keep names this wide.
	leastNameWidth = 24
	mostValues     = 10
	mostStacks     = 10
)

// line is safe text, with one style.
type line struct{ style, text string }

// column is a number that the table shows.
type column struct {
	order
	title string
	width int
	text  func(*row) string
}

func columns() []column {
	duration := func(of func(*row) result.Figure) func(*row) string {
		return func(r *row) string {
			if r.Latency == nil || r.Latency.Calls == 0 {
				return "-"
			}
			return render.FormatFigure(of(r))
		}
	}
	return []column{
		{byRate, "RATE", 8, func(r *row) string { return render.FormatRate(r.rate(), time.Second) }},
		{byCount, "COUNT", 13, func(r *row) string {
			if r.Status == result.Skipped {
				return "skipped"
			}
			return render.FormatCount(r.Count)
		}},
		{byMean, "MEAN", 7, duration(func(r *row) result.Figure { return r.mean })},
		{byP99, "P99", 7, duration(func(r *row) result.Figure { return r.p99 })},
		{byTotal, "TOTAL", 7, duration(func(r *row) result.Figure { return r.total })},
	}
}

// view returns exactly height lines, none of more than width characters.
func (m *model) view(width, height int) []line {
	head := []line{{bold, m.status()}}
	notes := slices.Concat(m.snapshot.Notes, m.warnings)
	for _, note := range notes[max(len(notes)-height/4, 0):] {
		head = append(head, line{plain, "note: " + render.Escape(note)})
	}
	room := max(height-len(head)-1, 0)
	var body []line
	help := m.help()
	if m.open == noEvent {
		body = m.table(width, room)
	} else {
		body = m.detail(&m.rows[m.open])
		m.page, m.detailTop = max(room-1, 1), min(m.detailTop, max(len(body)-room, 0))
		body = body[m.detailTop:]
		if len(body) > room {
			help.text += fmt.Sprintf("  (%d more lines)", len(body)-room)
		}
	}
	lines := slices.Concat(head, append(body, make([]line, room)...)[:room], []line{help})[:height]
	for i, l := range lines {
		if l.style == reversed {
			l.text += strings.Repeat(" ", width)
		}
		lines[i].text = fmt.Sprintf("%.*s", width, l.text)
	}
	return lines
}

func (m *model) status() string {
	text := fmt.Sprintf("utrace top  %s  probe cost %s",
		m.snapshot.Elapsed.Round(time.Second), render.FormatDuration(uint64(m.snapshot.Overhead)))
	if m.paused {
		text += "  PAUSED"
	}
	if m.filter != "" {
		text += "  filter: " + m.filter
	}
	return text + "  " + render.Escape(m.target)
}

func (m *model) help() line {
	switch {
	case m.editing:
		return line{bold, "filter: " + m.filter + "_  (Enter keeps it, Esc clears it)"}
	case m.open != noEvent:
		return line{faint, "q quit  Esc back  p pause  Up/Down scroll"}
	}
	return line{faint, "q quit  Enter open  s sort  r reverse  / filter  p pause  Up/Down select"}
}

func (m *model) table(width, room int) []line {
	var shown []column
	spare := width - leastNameWidth
	for _, c := range columns() {
		if !c.isLatency() || m.timed && spare > c.width {
			shown, spare = append(shown, c), spare-c.width-1
		}
	}
	rows, cursor := m.visible()
	longest := 0
	for _, r := range rows {
		longest = max(longest, len(r.Name))
	}
	// What long names need is taken from the sparkline, down to a least length.
	const leastSparkline = 10
	sparkWidth := min(max(spare-3-max(longest-leastNameWidth, 0), leastSparkline), historyLength, max(spare-3, 0))

	format := func(cell func(column) string, spark, name string) string {
		var text strings.Builder
		for _, c := range shown {
			fmt.Fprintf(&text, "%*s ", c.width, cell(c))
		}
		return fmt.Sprintf("%s %-*.*s  %s", &text, sparkWidth, sparkWidth, spark, name)
	}
	title := func(c column) string { return m.title(c.order, c.title) }
	lines := []line{{bold, format(title, "HISTORY", m.title(byName, "EVENT"))}}
	m.page = max(room-1, 1)
	m.tableTop = max(min(m.tableTop, cursor, len(rows)-m.page), cursor-m.page+1, 0)
	for i, r := range rows[m.tableTop:min(m.tableTop+m.page, len(rows))] {
		cell := func(c column) string { return c.text(r) }
		l := line{plain, format(cell, sparkline(r.rates, sparkWidth), render.Escape(r.Name))}
		if r.Status == result.Partial {
			l.text += "  (partial)"
		}
		if m.tableTop+i == cursor {
			l.style = reversed
		}
		lines = append(lines, l)
	}
	if len(rows) == 0 {
		lines = append(lines, line{plain, "No event matches the filter."})
	}
	return lines
}

// title marks the column that the table is sorted by.
func (m *model) title(o order, text string) string {
	switch {
	case o != m.order:
		return text
	case m.reversed != (o == byName):
		return text + "▲"
	}
	return text + "▼"
}

// sparkline draws the latest rates, newest at the right, scaled to their greatest.
// An interval without hits is blank.
func sparkline(rates []float64, width int) string {
	bars := []rune(" ▁▂▃▄▅▆▇█")
	rates = rates[max(len(rates)-width, 0):]
	spark := []rune(strings.Repeat(" ", width-len(rates)))
	for _, rate := range rates {
		height := 0
		if rate > 0 {
			height = max(int(rate/slices.Max(rates)*8+0.5), 1)
		}
		spark = append(spark, bars[height])
	}
	return string(spark)
}
