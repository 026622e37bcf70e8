package uprobe

import (
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// Closing a link waits for a grace period, which closes in flight share.
	maxClosing     = 256
	progressPeriod = 250 * time.Millisecond
)

// closer closes links on background threads.
type closer struct {
	mutex         sync.Mutex
	queue         []queuedLink
	workers       int
	closed, total int
	// idle is closed when the last worker ends.
	idle chan struct{}
}

// closing is the links of one call of close.
type closing struct {
	left int
	done chan struct{}
}

// queuedLink is a descriptor that waits for a worker.
type queuedLink struct {
	descriptor int
	group      *closing
}

// close returns a channel that is closed when these links are.
func (c *closer) close(links []int) <-chan struct{} {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	group := &closing{left: len(links), done: make(chan struct{})}
	if len(links) == 0 {
		close(group.done)
	}
	for _, link := range links {
		c.queue = append(c.queue, queuedLink{link, group})
	}
	c.total += len(links)
	for range min(len(links), maxClosing-c.workers) {
		if c.workers == 0 {
			c.idle = make(chan struct{})
		}
		c.workers++
		go c.work()
	}
	return group.done
}

func (c *closer) work() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for len(c.queue) > 0 {
		link := c.queue[0]
		c.queue = c.queue[1:]
		c.mutex.Unlock()
		_ = unix.Close(link.descriptor)
		c.mutex.Lock()
		c.closed++
		link.group.left--
		if link.group.left == 0 {
			close(link.group.done)
		}
	}
	c.workers--
	if c.workers == 0 {
		close(c.idle)
	}
}

func (c *closer) wait(progress func(closed, total int)) {
	c.mutex.Lock()
	idle, before := c.idle, c.closed
	c.mutex.Unlock()
	for idle != nil {
		select {
		case <-idle:
			if progress != nil {
				progress(0, 0)
			}
			return
		case <-time.After(progressPeriod):
			c.mutex.Lock()
			closed, total := c.closed-before, c.total-before
			c.mutex.Unlock()
			if progress != nil {
				progress(closed, total)
			}
		}
	}
}
