package follow

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"utrace/internal/backend"
	"utrace/internal/reason"
	"utrace/internal/result"
)

// findings are what following has to add to the back end's results. They have a
// lock of their own, so that a snapshot never waits for a link to be made.
type findings struct {
	mutex sync.Mutex
	// gaps concern every event. The three maps are by event.
	gaps        []reason.Reason
	eventGaps   map[int][]reason.Reason
	eventNotes  map[int][]string
	corrections map[int]int64
	// someUnwatched is set once a thread may have faulted unseen.
	someUnwatched bool

	// escapes is nil unless the kernel counts the children of some suspects.
	// Of those, seenChildren were followed all the same.
	escapes      backend.Membership
	suspects     []string
	seenChildren uint64
}

func (f *findings) update(change func()) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.eventGaps == nil {
		f.eventGaps, f.eventNotes, f.corrections = map[int][]reason.Reason{}, map[int][]string{}, map[int]int64{}
	}
	change()
}

func appendNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

func (f *findings) gap(why reason.Reason) { f.update(func() { f.gaps = appendNew(f.gaps, why) }) }

func (f *findings) gapIn(sites []site, why reason.Reason) {
	f.update(func() {
		for _, s := range sites {
			f.eventGaps[s.event] = appendNew(f.eventGaps[s.event], why)
		}
	})
}

func (f *findings) noteIn(sites []site, note string) {
	f.update(func() {
		for _, s := range sites {
			f.eventNotes[s.event] = appendNew(f.eventNotes[s.event], note)
		}
	})
}

func (f *findings) correct(event int, calls int64) {
	f.update(func() { f.corrections[event] += calls })
}

func (f *findings) unwatch() { f.update(func() { f.someUnwatched = true }) }

func (f *findings) countEscapesOf(m backend.Membership) { f.update(func() { f.escapes = m }) }

func (f *findings) suspect(who string) { f.update(func() { f.suspects = appendNew(f.suspects, who) }) }

func (f *findings) sawChild() { f.update(func() { f.seenChildren++ }) }

// SawAllFaults is false once any thread of the command has run untraced.
func (f *Follower) SawAllFaults() bool {
	f.findings.mutex.Lock()
	defer f.findings.mutex.Unlock()
	return !f.findings.someUnwatched && !f.config.OnlySemaphores
}

// AddTo completes a snapshot whose Elapsed is set. Counts are corrected only in
// the final one, since until then a call may resume.
func (f *Follower) AddTo(snapshot *result.Snapshot, final bool) error {
	addOverhead(snapshot, f.Overhead())
	found := &f.findings
	found.mutex.Lock()
	defer found.mutex.Unlock()
	escaped, err := found.escaped()
	for i := range snapshot.Events {
		event := &snapshot.Events[i]
		for _, why := range slices.Concat(found.gaps, escaped, found.eventGaps[i]) {
			event.MarkPartial(why)
		}
		event.Notes = append(slices.Clip(event.Notes), found.eventNotes[i]...)
		if final {
			event.Count = uint64(max(int64(event.Count)+found.corrections[i], 0))
		}
	}
	return err
}

func (f *findings) escaped() ([]reason.Reason, error) {
	if f.escapes == nil {
		return nil, nil
	}
	escapes, err := f.escapes.Escapes()
	switch {
	case escapes.Children <= f.seenChildren && escapes.ThreadExecs == 0:
		return nil, err
	case len(f.suspects) == 0:
		return []reason.Reason{reason.TooManyTasks.Because("there were too many tasks to follow them all")}, err
	}
	return []reason.Reason{reason.ChildNotFollowed.Becausef(
		"%s started a process or program, which was not probed; --no-ptrace counts it",
		strings.Join(f.suspects, " or "))}, err
}

// addOverhead gives each event an even share, and says so if the sum matters.
func addOverhead(snapshot *result.Snapshot, held time.Duration) {
	snapshot.Overhead += held
	for i := range snapshot.Events {
		snapshot.Events[i].Overhead += held / time.Duration(len(snapshot.Events))
	}
	if held > time.Second && held > snapshot.Elapsed/2 {
		snapshot.Notes = append(snapshot.Notes, fmt.Sprintf(
			"following the command's processes took %.2fs of the overhead; -i or --no-ptrace avoids that", held.Seconds()))
	}
}
