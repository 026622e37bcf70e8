package process

import (
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// witness is an idle child in utrace's process group. A signal that it has too
// went to the whole group, the command included, and must not be passed on.
type witness struct {
	pid    int
	socket *os.File
}

func startWitness() (*witness, error) {
	pid, socket, err := spawn(nil)
	return &witness{pid, socket}, err
}

func (w *witness) saw(signal syscall.Signal) bool {
	message := []byte{byte(signal)}
	_, _ = w.socket.Write(message)
	n, _ := w.socket.Read(message)
	return n == 1 && message[0] == byte(signal)
}

func (w *witness) dismiss() {
	_ = w.socket.Close()
	_, _ = unix.Wait4(w.pid, nil, 0, nil)
}

// testify is the child. It ends when the socket does, so it cannot outlive utrace.
//
//go:nosplit
//go:norace
func testify(socket uintptr) {
	// Under its own name, a signal to everything called utrace passes it by.
	name := [...]byte{'s', 'i', 'g', 'n', 'a', 'l', '-', 'w', 'i', 't', 'n', 'e', 's', 's', 0}
	_, _ = call(unix.SYS_PRCTL, unix.PR_SET_NAME, uintptr(unsafe.Pointer(&name)), 0)
	_, _ = call(unix.SYS_DUP3, socket, 0, 0)
	_, _ = call(unix.SYS_CLOSE_RANGE, 1, uintptr(^uint32(0)), 0)
	for {
		asked, ok := receiveByte(0)
		if !ok {
			return
		}
		wanted, noWait := signalSet(1)<<(asked-1), unix.Timespec{}
		pending, _, _ := syscall.RawSyscall6(unix.SYS_RT_SIGTIMEDWAIT, uintptr(unsafe.Pointer(&wanted)), 0, uintptr(unsafe.Pointer(&noWait)), signalSetSize, 0, 0)
		sendByte(0, byte(pending))
	}
}
