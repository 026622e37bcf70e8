package procfs

import (
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

// read is os.ReadFile in half the system calls. A process may be held meanwhile.
func read(path string) ([]byte, error) {
	const leastRead = 2048
	descriptor, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: path, Err: err}
	}
	defer unix.Close(descriptor)
	var text []byte
	for {
		text = slices.Grow(text, leastRead)
		n, err := unix.Read(descriptor, text[len(text):cap(text)])
		if err != nil {
			return text, &os.PathError{Op: "read", Path: path, Err: err}
		}
		if n == 0 {
			return text, nil
		}
		text = text[:len(text)+n]
	}
}
