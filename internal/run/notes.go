package run

import (
	"slices"
	"sync"

	"utrace/internal/plan"
	"utrace/internal/reason"
	"utrace/internal/result"
)

// notes collects what a session has to say about its own results. Any goroutine
// may add to it, and a repetition is dropped.
type notes struct {
	// warn gets what cannot wait for the report.
	warn func(message string)
	plan *plan.Plan

	mutex         sync.Mutex
	texts, alerts []string
	// gaps are the reasons for missed hits, in order, and affected has the events of each.
	gaps     []reason.Reason
	affected map[reason.Reason]map[int]bool
}

// note adds a remark on the whole run.
func (n *notes) note(text string) { n.addOnce(&n.texts, text) }

// Alert is a warning that is given only once.
func (n *notes) Alert(message string) {
	if n.addOnce(&n.alerts, message) {
		n.warn(message)
	}
}

func (n *notes) addOnce(list *[]string, text string) (isNew bool) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	if slices.Contains(*list, text) {
		return false
	}
	*list = append(*list, text)
	return true
}

// gap records a reason why every event may have missed hits.
func (n *notes) gap(why reason.Reason) { n.Gap(func(*plan.Site) bool { return true }, why) }

// Gap is gap for the events that have such a site.
func (n *notes) Gap(affects func(*plan.Site) bool, why reason.Reason) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	if n.affected == nil {
		n.affected = map[reason.Reason]map[int]bool{}
	}
	if n.affected[why] == nil {
		n.gaps, n.affected[why] = append(n.gaps, why), map[int]bool{}
	}
	for number, event := range n.plan.Events {
		for i := 0; i < len(event.Sites) && !n.affected[why][number]; i++ {
			if affects(&event.Sites[i]) {
				n.affected[why][number] = true
			}
		}
	}
}

func (n *notes) hasGap(why reason.Reason) bool {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	return n.affected[why] != nil
}

func (n *notes) addTo(snapshot *result.Snapshot) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	snapshot.Notes = append(snapshot.Notes, n.texts...)
	for _, gap := range n.gaps {
		for i := range n.affected[gap] {
			snapshot.Events[i].MarkPartial(gap)
		}
	}
}
