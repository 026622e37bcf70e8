package plan

import (
	"os"
	"syscall"

	"utrace/internal/reason"
)

// File is a probed inode; a plan holds each once.
type File struct {
	Path       string
	Descriptor *os.File
	// Opened is the state of the file when its sites were worked out.
	Opened os.FileInfo
	// BeyondCommand marks a file that the traced command is not linked with.
	BeyondCommand bool
	// ByName marks a file that a short name has led to, not a path.
	ByName bool
	// Host marks the host's own file, where the scope is a group of processes.
	Host bool
	// Process, if not 0, is one in whose own file system Path is meant.
	Process int
	// Doubts say why events with sites here may miss hits in other files.
	Doubts []reason.Reason
}

// Overwritten reports whether the sites' offsets may now mean other code.
func (f *File) Overwritten() bool {
	now, err := f.Descriptor.Stat()
	return err == nil && (now.Size() != f.Opened.Size() || !now.ModTime().Equal(f.Opened.ModTime()))
}

// Replaced reports whether the file has lost its last name since it was opened.
func (f *File) Replaced() bool {
	now, err := f.Descriptor.Stat()
	return err == nil && now.Sys().(*syscall.Stat_t).Nlink == 0 && f.Opened.Sys().(*syscall.Stat_t).Nlink > 0
}
