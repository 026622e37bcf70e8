package top

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// Aside holds what would be written over the screen: warnings, and the output of
// a command. That goes to a file, since a pipe could block or kill its writer.
type Aside struct {
	file     *os.File
	replayed int64

	mutex    sync.Mutex
	warnings []string
}

// NewAside makes the file, which has no name.
func NewAside() (*Aside, error) {
	file, err := os.CreateTemp("", "utrace-")
	if err != nil {
		return nil, fmt.Errorf("no place for the command's output: %w", err)
	}
	return &Aside{file: file}, os.Remove(file.Name())
}

// Divert keeps a command that start forks off the terminal: it inherits empty
// input, and the file for output. Streams that lead elsewhere stay as they are.
func (a *Aside) Divert(start func() error) (err error) {
	empty, err := os.Open(os.DevNull)
	if err != nil {
		return err
	}
	defer empty.Close()
	for stream, substitute := range []*os.File{empty, a.file, a.file} {
		if !term.IsTerminal(stream) {
			continue
		}
		saved, saveErr := unix.FcntlInt(uintptr(stream), unix.F_DUPFD_CLOEXEC, 0)
		if saveErr != nil {
			return saveErr
		}
		defer func() { err = errors.Join(err, unix.Dup3(saved, stream, 0), unix.Close(saved)) }()
		if err := unix.Dup3(int(substitute.Fd()), stream, 0); err != nil {
			return err
		}
	}
	return start()
}

// Replay writes the command's output since the last call.
func (a *Aside) Replay(out io.Writer) {
	if info, err := a.file.Stat(); err == nil {
		written, _ := io.Copy(out, io.NewSectionReader(a.file, a.replayed, info.Size()-a.replayed))
		a.replayed += written
	}
}

// Warn may be called from any goroutine.
func (a *Aside) Warn(message string) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.warnings = append(a.warnings, message)
}

// Warnings returns all so far.
func (a *Aside) Warnings() []string {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	return slices.Clone(a.warnings)
}

// Close drops the file.
func (a *Aside) Close() { _ = a.file.Close() }
