package process

import (
	"os/signal"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"utrace/internal/binary/object"
)

// inheritance is what utrace got from its parent and the Go runtime then
// changed. A command gets it back, as if the parent had started it.
type inheritance struct {
	ignored, blocked signalSet
	openFiles        unix.Rlimit
}

// anchor is a variable whose address is known both in the file and in memory.
var anchor byte

// inherited must first be called before any signal is caught.
var inherited = sync.OnceValue(func() (from inheritance) {
	for number := syscall.Signal(1); number <= lastSignal; number++ {
		var action signalAction
		setSignalAction(number, nil, &action)
		if action.handler == ignoreHandler || signal.Ignored(number) {
			from.ignored |= signalBit(number)
		}
	}
	from.readRuntimeRecords()

	// A failing Exec is the one way to have the runtime put the limit back.
	var raised unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &raised)
	_ = syscall.Exec("", nil, nil)
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &from.openFiles)
	_ = unix.Setrlimit(unix.RLIMIT_NOFILE, &raised)
	return from
})

// readRuntimeRecords finds the signal state that the runtime saved before it
// installed its handlers. No API gives it, so it is found by symbol.
func (from *inheritance) readRuntimeRecords() {
	self, err := object.Open("/proc/self/exe")
	if err != nil {
		return
	}
	defer self.Close()
	addresses := self.AddressesOf("utrace/internal/run/process.anchor", "runtime.fwdSig", "runtime.initSigmask")
	if addresses == nil {
		return
	}
	locate := func(address uint64) unsafe.Pointer {
		return unsafe.Add(unsafe.Pointer(&anchor), int64(address-addresses[0]))
	}
	for number, handler := range (*[lastSignal + 1]uintptr)(locate(addresses[1])) {
		if handler == ignoreHandler {
			from.ignored |= signalBit(syscall.Signal(number))
		}
	}
	from.blocked = *(*signalSet)(locate(addresses[2]))
}

// RaiseFileLimit lets utrace hold as many links as it is allowed to.
func RaiseFileLimit() {
	const plenty = 1 << 20
	if inherited().openFiles.Max < plenty {
		_ = unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: plenty, Max: plenty})
	}
}
