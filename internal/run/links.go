package run

import (
	"sync"

	"utrace/internal/backend"
)

// processLinks holds the probes that were attached to single processes.
type processLinks struct {
	// attacher is nil until the plan is loaded.
	attacher backend.Attacher

	mutex sync.Mutex
	byPID map[int]backend.Attachment
}

func (l *processLinks) attach(pid int) error {
	attachment, err := l.attacher.Attach(pid)
	if err != nil {
		return err
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.byPID[pid] = attachment
	return nil
}

func (l *processLinks) release(pid int) {
	l.mutex.Lock()
	attachment := l.byPID[pid]
	delete(l.byPID, pid)
	l.mutex.Unlock()
	if attachment != nil {
		attachment.Release()
	}
}
