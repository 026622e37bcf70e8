package process

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"utrace/internal/binary/object"
	"utrace/internal/host/rawproc"
)

// inheritance is what utrace got from its parent and the Go runtime then
// changed. A command gets it back, as if the parent had started it.
type inheritance struct {
	ignored, blocked rawproc.SignalSet
	openFiles        unix.Rlimit
	// signalsUnknown says why the sets lack some signals that the runtime handles.
	signalsUnknown error
}

// inherited must first be called before any signal is caught.
var inherited = sync.OnceValue(func() (from inheritance) {
	for number := syscall.Signal(1); number <= rawproc.LastSignal; number++ {
		var action rawproc.SignalAction
		rawproc.SetSignalAction(number, nil, &action)
		if action.Handler == rawproc.IgnoreHandler || signal.Ignored(number) {
			from.ignored |= rawproc.SignalBit(number)
		}
	}
	// The runtime has unblocked only the signals that it needs.
	rawproc.SetSignalMask(nil, &from.blocked)
	from.signalsUnknown = from.readRuntimeRecords()

	// A failing Exec is the one way to have the runtime put the limit back.
	var raised unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &raised)
	_ = syscall.Exec("", nil, nil)
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &from.openFiles)
	_ = unix.Setrlimit(unix.RLIMIT_NOFILE, &raised)
	return from
})

// CheckInheritance returns an error if a command may not get the ignored and
// blocked signals that utrace was given.
func CheckInheritance() error {
	if err := inherited().signalsUnknown; err != nil {
		return fmt.Errorf("the command may not inherit all ignored and blocked signals: %w", err)
	}
	return nil
}

// readRuntimeRecords finds the signal state that the runtime saved before it
// installed its handlers. No API gives it and the linker refuses a reference to
// it, so it is found by symbol, at a distance from a public variable.
//
//go:nocheckptr
func (from *inheritance) readRuntimeRecords() error {
	self, err := object.Open("/proc/self/exe")
	if err != nil {
		return err
	}
	defer self.Close()
	addresses := self.AddressesOf("os.Args", "runtime.fwdSig", "runtime.initSigmask")
	if addresses == nil {
		return errors.New("this utrace lacks the Go runtime's symbols; use one that is not stripped")
	}
	locate := func(address uint64) unsafe.Pointer {
		return unsafe.Add(unsafe.Pointer(&os.Args), int64(address-addresses[0]))
	}
	for number, handler := range (*[rawproc.LastSignal + 1]uintptr)(locate(addresses[1])) {
		if handler == rawproc.IgnoreHandler {
			from.ignored |= rawproc.SignalBit(syscall.Signal(number))
		}
	}
	from.blocked = *(*rawproc.SignalSet)(locate(addresses[2]))
	return nil
}

// RaiseFileLimit lets utrace hold as many links as it is allowed to.
func RaiseFileLimit() {
	const plenty = 1 << 20
	if inherited().openFiles.Max < plenty {
		_ = unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: plenty, Max: plenty})
	}
}
