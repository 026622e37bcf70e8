// Package output opens the file that a report goes to.
package output

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"utrace/internal/host/safefile"
)

// File is where a report goes. It keeps what it held until Begin, so that a run
// that cannot start loses nothing.
type File struct {
	*os.File
	// isOwn is false for a standard stream.
	isOwn bool
}

// Open takes a path as -o does; an empty one stands for the stream standard.
func Open(path string, standard *os.File) (File, error) {
	switch path {
	case "":
		return File{File: standard}, nil
	case "-", "/dev/stdout":
		return File{File: os.Stdout}, nil
	case "/dev/stderr":
		return File{File: os.Stderr}, nil
	}
	file, err := safefile.Open(path, os.O_WRONLY|os.O_CREATE, 0o666)
	return File{file, true}, err
}

// Begin empties the file.
func (f File) Begin() error {
	if info, err := f.Stat(); err != nil || !f.isOwn || !info.Mode().IsRegular() {
		return err
	}
	return f.Truncate(0)
}

// End takes the error of the last write, and says what to report. A reader that
// has gone, as head does, is no fault.
func (f File) End(err error) error {
	if f.isOwn {
		err = errors.Join(err, f.Close())
	}
	if errors.Is(err, unix.EPIPE) {
		return nil
	}
	return err
}
