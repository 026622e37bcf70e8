// Package stdio keeps a standard descriptor that was closed for utrace closed
// for its command.
//
// Before any Go code runs, the runtime opens /dev/null in such a gap, and that
// cannot be told from a /dev/null that the parent gave. The one hook that comes
// earlier is _cgo_init. A build without cgo leaves it unused, so there a few
// instructions take it to note the gaps. A build with cgo notes none.
package stdio

import "golang.org/x/sys/unix"

// closedAtStart is set by the hook.
var closedAtStart [3]bool

// KeepClosedForCommands makes an exec close what the runtime has opened. utrace
// itself keeps the descriptors, so that no file of its own takes their numbers.
func KeepClosedForCommands() {
	for descriptor, closed := range closedAtStart {
		if closed {
			unix.CloseOnExec(descriptor)
		}
	}
}
