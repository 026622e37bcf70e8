package uprobe

import (
	"fmt"
	"slices"
	"strings"

	"utrace/internal/plan"
	"utrace/internal/reason"
	"utrace/internal/result"
)

// describeEvents settles each event's status from the sites that are missing.
func (l *linker) describeEvents() []result.Event {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	refused := map[int][]plan.Skip{}
	lostEntries := map[int]int{}
	for number, refusal := range l.refused {
		for site := range l.sitesOf(number) {
			skip := plan.Skip{Label: site.Label, Reason: reason.KernelRefused.Because(refusal)}
			refused[site.event] = append(refused[site.event], skip)
			if site.Role.Counts() {
				lostEntries[site.event]++
			}
		}
	}

	events := make([]result.Event, l.planEvents)
	for number, e := range l.events[:l.planEvents] {
		event := &events[number]
		*event = result.Event{
			Name: e.Name, Status: result.OK, Notes: slices.Clip(e.Notes), Sites: -lostEntries[number],
			Span: e.Mode == plan.Spans,
		}
		for _, s := range e.Sites {
			if s.Role.Counts() {
				event.Sites++
			}
		}
		skips := slices.Concat(e.Skipped, refused[number])
		if event.Sites == 0 && len(skips) > 0 {
			event.Status = result.Skipped
			event.Reasons = []reason.Reason{skips[0].Reason.Code.Because(describeSkips(skips))}
		} else if len(skips) > 0 {
			event.MarkPartial(skips[0].Reason.Code.Because("not probed: " + describeSkips(skips)))
		}
	}
	for _, b := range l.batches {
		if b.detached.IsSet() {
			for s := range l.sitesOf(b.probes...) {
				// An event of many sites may be shed bit by bit; one such reason is enough.
				sameCode := func(why reason.Reason) bool { return why.Code == b.detached.Code }
				if !slices.ContainsFunc(events[s.event].Reasons, sameCode) {
					events[s.event].MarkPartial(b.detached)
				}
			}
		}
	}
	return events
}

func describeSkips(skips []plan.Skip) string {
	const most = 3
	var texts []string
	for _, skip := range skips {
		texts = append(texts, strings.TrimPrefix(skip.Label+": "+skip.Reason.Text, ": "))
	}
	slices.Sort(texts)
	texts = slices.Compact(texts)
	if len(texts) > most {
		texts = append(texts[:most], fmt.Sprintf("and %d more, which 'utrace list' shows", len(texts)-most))
	}
	return strings.Join(texts, "; ")
}
