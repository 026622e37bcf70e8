package signals

import (
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"utrace/internal/host/rawproc"
)

// witness is an idle child in utrace's process group. A signal that it has too
// went to the whole group, the command included, and must not be passed on.
type witness struct {
	pid    int
	socket *os.File
}

func startWitness() (w *witness, err error) {
	w = &witness{}
	w.pid, w.socket, err = rawproc.Fork(w)
	return w, err
}

// saw takes one signal of that number from those that the witness has pending.
func (w *witness) saw(signal syscall.Signal) bool {
	if rawproc.Wake(w.pid) {
		w.take(unix.SIGCONT)
	}
	return w.take(signal)
}

func (w *witness) take(signal syscall.Signal) bool {
	message := []byte{byte(signal)}
	_, _ = w.socket.Write(message)
	n, _ := w.socket.Read(message)
	return n == 1 && message[0] == byte(signal)
}

func (w *witness) dismiss() {
	_ = w.socket.Close()
	// It would not notice that if it has been stopped.
	_ = unix.Kill(w.pid, unix.SIGKILL)
	_, _ = unix.Wait4(w.pid, nil, 0, nil)
}

// Run is the child, which answers the questions of saw. It ends when the socket
// does, so it cannot outlive utrace.
//
//go:nosplit
//go:norace
func (*witness) Run(socket uintptr) {
	// Under its own name, a signal to everything called utrace passes it by.
	name := [...]byte{'s', 'i', 'g', 'n', 'a', 'l', '-', 'w', 'i', 't', 'n', 'e', 's', 's', 0}
	_, _, _ = syscall.RawSyscall(unix.SYS_PRCTL, unix.PR_SET_NAME, uintptr(unsafe.Pointer(&name)), 0)
	_, _ = rawproc.Call(unix.SYS_DUP3, socket, 0, 0)
	_, _ = rawproc.Call(unix.SYS_CLOSE_RANGE, 1, uintptr(^uint32(0)), 0)
	for {
		asked, ok := rawproc.ReceiveByte(0)
		if !ok {
			return
		}
		if !rawproc.TakeSignal(syscall.Signal(asked)) {
			asked = 0
		}
		rawproc.SendByte(0, asked)
	}
}
