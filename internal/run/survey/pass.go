package survey

import (
	"runtime"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// shortestRest and restFactor keep a pass under 1% of a CPU.
	shortestRest = 100 * time.Millisecond
	restFactor   = 100
	// quickPass is the CPU time of one that a report may wait for.
	quickPass = 5 * time.Millisecond
)

// pass is a look at some processes, which is repeated as often as its cost allows.
type pass struct {
	look func(isFirst bool)

	// mutex is held during a look.
	mutex sync.Mutex
	made  bool
	cost  time.Duration
	next  time.Time
}

// runIfDue keeps to the pace.
func (p *pass) runIfDue() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if time.Now().After(p.next) {
		p.run()
	}
}

// runIfQuick makes the first pass in any case.
func (p *pass) runIfQuick() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.cost < quickPass {
		p.run()
	}
}

func (p *pass) run() {
	// On a busy machine the clock on the wall would overstate the cost.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	before := threadTime()
	p.look(!p.made)
	p.made, p.cost = true, threadTime()-before
	p.next = time.Now().Add(max(shortestRest, restFactor*p.cost))
}

func threadTime() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &now) // fails only for an unknown clock
	return time.Duration(now.Nano())
}
