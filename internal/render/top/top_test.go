package top

import (
	"testing"
	"time"

	"utrace/internal/result"
)

// growingRun has one more hit at each look.
type growingRun struct{ hits uint64 }

func (r *growingRun) Snapshot() (*result.Snapshot, error) {
	r.hits++
	return &result.Snapshot{Elapsed: time.Duration(r.hits), Events: []result.Event{{Count: r.hits}}}, nil
}

func (*growingRun) Ended() <-chan struct{} { return nil }

func TestAPausedScreenKeepsItsFigures(t *testing.T) {
	run := &growingRun{}
	first, _ := run.Snapshot()
	s := &screen{run: run, model: newModel("app", first), requested: noEvent}
	for _, want := range []uint64{1, 2} {
		s.model.press('p')
		if err := s.refresh(); err != nil || s.model.rows[0].Count != want {
			t.Errorf("paused: %v, and the count is %d: %v", s.model.paused, s.model.rows[0].Count, err)
		}
	}
}
