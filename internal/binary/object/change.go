package object

import (
	"errors"
	"os"
	"runtime/debug"
)

// Opened is the state of the file when it was opened.
func (f *File) Opened() os.FileInfo { return f.opened }

// Overwritten reports whether the file has been written to since it was opened.
func (f *File) Overwritten() bool {
	now, err := f.descriptor.Stat()
	return err == nil && (now.Size() != f.opened.Size() || !now.ModTime().Equal(f.opened.ModTime()))
}

// Reading calls read, and turns the fault on a file that shrinks meanwhile into an error.
// It covers only the goroutine that calls it.
func Reading(read func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		cause := recover()
		if _, isFault := cause.(interface{ Addr() uintptr }); isFault {
			err = errors.New("a file was truncated while it was being read")
		} else if cause != nil {
			panic(cause)
		}
	}()
	return read()
}
