package run

import (
	"slices"
	"sync"

	"utrace/internal/reason"
	"utrace/internal/result"
)

// notes collects what a session has to say about its own results. Any goroutine
// may add to it, and a repetition is dropped.
type notes struct {
	// warn gets what cannot wait for the report.
	warn func(message string)

	mutex sync.Mutex
	texts []string
	gaps  []reason.Reason
}

// note adds a remark on the whole run.
func (n *notes) note(text string) { addOnce(n, &n.texts, text) }

// gap records a reason why every event may have missed hits.
func (n *notes) gap(why reason.Reason) { addOnce(n, &n.gaps, why) }

func addOnce[Message comparable](n *notes, list *[]Message, message Message) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	if !slices.Contains(*list, message) {
		*list = append(*list, message)
	}
}

func (n *notes) addTo(snapshot *result.Snapshot) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	snapshot.Notes = append(snapshot.Notes, n.texts...)
	for _, gap := range n.gaps {
		for i := range snapshot.Events {
			snapshot.Events[i].MarkPartial(gap)
		}
	}
}
