package top

import (
	"cmp"
	"slices"
	"strings"

	"utrace/internal/result"
)

const (
	// historyLength is the most intervals that a sparkline shows.
	historyLength = 40
	noEvent       = -1
)

// order is a column that the table can be sorted by.
type order int

const (
	byRate order = iota
	byCount
	byMean
	byP99
	byTotal
	byName
	orders
)

func (o order) isLatency() bool { return o >= byMean && o <= byTotal }

// row is an event with what only top knows of it.
type row struct {
	// number is the event's place in a snapshot.
	number int
	*result.Event
	// rates holds the hits a second of the latest intervals, oldest first.
	rates []float64
	// mean and p99 are over the whole run; a percentile is too dear to find at each comparison.
	mean, p99, total result.Figure
}

func (r *row) rate() float64 {
	if len(r.rates) == 0 {
		return 0
	}
	return r.rates[len(r.rates)-1]
}

// model is the state of the screen. It does no input or output.
type model struct {
	target   string
	warnings []string
	snapshot *result.Snapshot
	rows     []row
	timed    bool
	// stacks belong to the open event.
	stacks *result.Event

	order           order
	reversed        bool
	filter          string
	editing, paused bool
	quit            bool
	// selected follows an event as the table is reordered; until the user moves, it
	// is noEvent and stands for the first row.
	selected, open int
	// tableTop and detailTop are the first lines shown, and page is how many fit.
	tableTop, detailTop, page int
}

func newModel(target string, first *result.Snapshot) *model {
	m := &model{target: target, snapshot: &result.Snapshot{}, selected: noEvent, open: noEvent, page: 1}
	for number := range first.Events {
		m.rows = append(m.rows, row{number: number, Event: &result.Event{}})
	}
	m.update(first)
	for i := range m.rows {
		m.rows[i].rates = nil // The time so far is too short to give a rate.
	}
	return m
}

func (m *model) update(snapshot *result.Snapshot) {
	seconds := (snapshot.Elapsed - m.snapshot.Elapsed).Seconds()
	for i := range m.rows {
		r, event := &m.rows[i], &snapshot.Events[i]
		if seconds > 0 {
			hits := max(event.Count, r.Count) - r.Count
			r.rates = append(r.rates[max(len(r.rates)+1-historyLength, 0):], float64(hits)/seconds)
		}
		r.Event = event
		if event.Latency != nil {
			m.timed = true
			l := event.Latency
			r.mean, r.p99, r.total = l.MeanFigure(), l.FigureAt(l.Percentile(99)), l.SumFigure(l.Total)
		}
	}
	m.snapshot = snapshot
}

// visible returns the rows that pass the filter, in order, and the selected one's place.
func (m *model) visible() (rows []*row, cursor int) {
	filter := strings.ToLower(m.filter)
	for i := range m.rows {
		if strings.Contains(strings.ToLower(m.rows[i].Name), filter) {
			rows = append(rows, &m.rows[i])
		}
	}
	slices.SortStableFunc(rows, m.compare)
	if m.reversed {
		slices.Reverse(rows)
	}
	return rows, max(slices.IndexFunc(rows, func(r *row) bool { return r.number == m.selected }), 0)
}

func (m *model) compare(a, b *row) (result int) {
	switch m.order {
	case byRate:
		result = cmp.Compare(b.rate(), a.rate())
	case byMean:
		result = cmp.Compare(b.mean.Value, a.mean.Value)
	case byP99:
		result = cmp.Compare(b.p99.Value, a.p99.Value)
	case byTotal:
		result = cmp.Compare(b.total.Value, a.total.Value)
	case byName:
		result = strings.Compare(a.Name, b.Name)
	}
	return cmp.Or(result, cmp.Compare(b.Count, a.Count))
}

func (m *model) press(k key) {
	if m.editing && m.edit(k) {
		return
	}
	switch k {
	case 'q':
		m.quit = true
	case 'p', ' ':
		m.paused = !m.paused
	case keyUp, 'k':
		m.move(-1)
	case keyDown, 'j':
		m.move(1)
	case keyPageUp:
		m.move(-m.page)
	case keyPageDown:
		m.move(m.page)
	case keyHome, 'g':
		m.move(-1 << 30)
	case keyEnd, 'G':
		m.move(1 << 30)
	default:
		if m.open == noEvent {
			m.pressInTable(k)
		} else if k == keyEscape || k == keyLeft || k == keyEnter || k == keyBackspace {
			m.open, m.stacks = noEvent, nil
		}
	}
}

func (m *model) pressInTable(k key) {
	switch k {
	case 's':
		for m.order = (m.order + 1) % orders; m.order.isLatency() && !m.timed; {
			m.order++
		}
	case 'r':
		m.reversed = !m.reversed
	case '/':
		m.editing = true
	case keyEscape:
		m.filter = ""
	case keyEnter, keyRight:
		if rows, cursor := m.visible(); len(rows) > 0 {
			m.open, m.selected, m.detailTop = rows[cursor].number, rows[cursor].number, 0
		}
	}
}

// edit reports whether the key was for the filter.
func (m *model) edit(k key) bool {
	switch {
	case k == keyEnter:
		m.editing = false
	case k == keyEscape:
		m.editing, m.filter = false, ""
	case k == keyBackspace:
		letters := []rune(m.filter)
		m.filter = string(letters[:max(len(letters)-1, 0)])
	case k > 0:
		m.filter += string(rune(k))
	default:
		return false
	}
	return true
}

func (m *model) move(lines int) {
	if m.open != noEvent {
		m.detailTop = max(m.detailTop+lines, 0)
	} else if rows, cursor := m.visible(); len(rows) > 0 {
		m.selected = rows[min(max(cursor+lines, 0), len(rows)-1)].number
	}
}
