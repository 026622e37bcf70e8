package ptrace

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"utrace/internal/run/process"
)

// releaser lets go while a thread is held with a signal that it has not had yet.
type releaser struct {
	tracer chan *Tracer
	lost   bool
}

func (r *releaser) Stopped(stop *Stop) Reply {
	if stop.Kind == UnknownChild {
		(<-r.tracer).Release()
	}
	return Reply{}
}

func (r *releaser) Lost() { r.lost = true }

func TestHeldSignalOutlivesTheAgent(t *testing.T) {
	fifo := filepath.Join(t.TempDir(), "fifo")
	if err := unix.Mkfifo(fifo, 0o600); err != nil {
		t.Fatal(err)
	}
	const script = `trap 'exit 7' CHLD; sleep 600 & echo $! >"$0"; while :; do :; done`
	shell, err := process.Hold("/bin/sh", []string{"sh", "-c", script, fifo}, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer shell.Signal(unix.SIGKILL)
	if err := shell.Release(); err != nil {
		t.Fatal(err)
	}
	text, _ := os.ReadFile(fifo)
	child, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil {
		t.Fatal(err)
	}

	handler := &releaser{tracer: make(chan *Tracer, 1)}
	tracer, err := Seize(shell.PID, nil, handler)
	_ = unix.Kill(child, unix.SIGKILL)
	if err != nil {
		t.Fatal(err)
	}
	handler.tracer <- tracer
	select {
	case <-shell.Exited():
	case <-time.After(time.Minute):
		t.Fatal("the shell never got its SIGCHLD")
	}
	tracer.Wait()
	if wasHeld := len(handler.tracer) == 0; shell.Wait() != 7 || !wasHeld || handler.lost {
		t.Errorf("status %d; the signal was held: %v; the agent was lost: %v", shell.Wait(), wasHeld, handler.lost)
	}
}
