// Package backend is the contract between a run and whatever carries out its
// plan: it sets the probes, counts their hits, and says what they cost. The
// implementations are in the folders below.
package backend

import (
	"os"
	"time"

	"utrace/internal/plan"
	"utrace/internal/reason"
	"utrace/internal/result"
)

// Loader prepares a plan. Nothing is counted until the Backend is attached.
type Loader func(*plan.Plan, Options) (Backend, error)

// Backend is one loaded plan. Its methods may be called from any goroutine, but
// none after Close.
type Backend interface {
	Attacher
	Extender
	Membership
	Streamer
	StackSource
	Meter

	// Snapshot is the results so far. Its Elapsed is left to the caller.
	Snapshot() (*result.Snapshot, error)
	// Stop makes later hits count for nothing, so that all figures agree with
	// each other. It is quick, whereas detaching can take seconds.
	Stop() error
	// Close detaches everything, and frees all that the Backend holds. If that
	// takes a while, it calls progress, which may be nil, with the numbers of
	// links that are closed and that there were, and last with two equal numbers.
	Close(progress func(closed, total int))
}

// Attacher puts probes into processes and takes them out.
type Attacher interface {
	// Attach sets the probes in one process, or in AllProcesses. A probe that
	// cannot be set is reported with its event, and does not stop the others.
	Attach(pid int) (Attachment, error)
	// AwaitReleased returns when the probes of all released attachments are gone.
	AwaitReleased()
	// DetachFile removes a file's probes for good, and makes their events
	// partial for that reason. It returns once they are gone.
	DetachFile(file *plan.File, why reason.Reason)
}

// AllProcesses stands for every process that maps a probed file.
const AllProcesses = 0

// Attachment is the probes that one call of Attach has set.
type Attachment interface {
	// Release removes them, in the background.
	Release()
	// HandOver gives them to the caller: they last, also beyond Close, until every
	// copy of these descriptors is closed.
	HandOver() []*os.File
}

// Membership keeps the processes that Options.Scope counts hits of.
type Membership interface {
	// Admit makes a process a member.
	Admit(pid int) error
	// Dismiss forgets a process that has ended, since its pid may be reused.
	Dismiss(pid int)
	// Escapes needs Scope.Watch or Scope.Follow.
	Escapes() (Escapes, error)
	// HasDescendants reports whether a task that was followed still runs.
	HasDescendants() bool
}

// Escapes is what members did that takes hits out of the scope.
type Escapes struct {
	// Children did not become members.
	Children uint64
	// ThreadExecs are execs by another thread than the main one, after which a
	// link to that process sets no more probes.
	ThreadExecs uint64
}

// Streamer hands over single hits, under Options.Stream, to one reader.
type Streamer interface {
	// WaitForHits returns when many hits are waiting, or after timeout.
	WaitForHits(timeout time.Duration) error
	// ReadHits passes on the hits that are waiting, while each returns true. A
	// hit is valid only during that call.
	ReadHits(each func(*result.Hit) bool)
	// Streamed is exact after Stop.
	Streamed() StreamCounts
}

// StreamCounts accounts for the hits of a stream.
type StreamCounts struct {
	// Due were meant for the reader, and Lost of those will not reach it.
	Due, Lost uint64
	// Skipped were left out by sampling.
	Skipped uint64
}

// Meter knows what the probes cost the target, and can lower it.
type Meter interface {
	// Overhead is the cost so far.
	Overhead() Overhead
	// Shed detaches the hottest probes until what is left of recent is within
	// budget. It returns the names of their events, which become partial for that reason.
	Shed(recent Overhead, budget time.Duration, why reason.Reason) (events []string)
}
