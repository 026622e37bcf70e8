// Package inode tells which file the kernel really probes.
//
// A uprobe belongs to the inode that holds a file's pages, and stat does not
// name that one. Each overlay mount shows one lower inode under another device,
// and goes on showing its number after a copy-up has made another file of it.
// Snapshots of btrfs agree in every field but the device, and are different files.
package inode

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// OnOverlay reports whether a file was opened through overlayfs.
func OnOverlay(file *os.File) bool {
	var system unix.Statfs_t
	return unix.Fstatfs(int(file.Fd()), &system) == nil && system.Type == unix.OVERLAYFS_SUPER_MAGIC
}

// Same reports whether two open files, which must not be empty, have their
// pages in the same inode. It needs no privilege.
func Same(a, b *os.File) (bool, error) {
	first, errA := a.Stat()
	second, errB := b.Stat()
	switch {
	case errA != nil || errB != nil:
		return false, errors.Join(errA, errB)
	case first.Size() != second.Size():
		return false, nil
	case !OnOverlay(a) && !OnOverlay(b):
		return os.SameFile(first, second), nil
	}
	same, err := shareFutex(a, b, first.Size())
	if err != nil {
		return false, fmt.Errorf("cannot tell which file an overlay mount leads to: %w", err)
	}
	return same, nil
}

// CopiedUp reports whether overlayfs has put a copy in the place of a file since
// it was opened. The descriptor still maps the original.
func CopiedUp(file *os.File) bool {
	if !OnOverlay(file) {
		return false
	}
	reopened, err := os.Open(fmt.Sprint("/proc/self/fd/", file.Fd()))
	if err != nil {
		return false
	}
	defer reopened.Close()
	same, err := Same(file, reopened)
	return err == nil && !same
}

// The operations of futex(2).
const (
	futexWait    = 0
	futexWake    = 1
	futexRequeue = 3
)

// shareFutex uses the one thing that the kernel keys as it does uprobes, by the
// inode of the pages and an offset. A thread waits on a word of one file, and
// the same word of the other wakes it or does not.
func shareFutex(a, b *os.File, size int64) (bool, error) {
	// A word of its own keeps this test apart from those of other processes.
	const wordSize = 4
	offset := rand.Int64N(max(size/wordSize, 1)) * wordSize
	var words [2]unsafe.Pointer
	for i, file := range []*os.File{a, b} {
		within := offset % int64(os.Getpagesize())
		page, err := unix.Mmap(int(file.Fd()), offset-within, os.Getpagesize(), unix.PROT_READ, unix.MAP_SHARED)
		if err != nil {
			return false, err
		}
		defer unix.Munmap(page) //nolint:errcheck // fails only for a wrong address
		words[i] = unsafe.Pointer(&page[within])
	}
	// The value is read without the mapping, which faults if the file shrinks.
	var value uint32
	if _, err := a.ReadAt(unsafe.Slice((*byte)(unsafe.Pointer(&value)), wordSize), offset); err != nil {
		return false, err
	}

	var waitErr atomic.Pointer[error]
	done := make(chan struct{})
	go func() {
		defer close(done)
		_, err := futex(words[0], futexWait, uintptr(value), 0, nil)
		for errors.Is(err, unix.EINTR) {
			_, err = futex(words[0], futexWait, uintptr(value), 0, nil)
		}
		waitErr.Store(&err)
	}()
	for {
		// Moving the waiters of a word to that word counts them.
		if waiting, _ := futex(words[0], futexRequeue, 0, 1, words[0]); waiting > 0 {
			byOther, _ := futex(words[1], futexWake, 1, 0, nil)
			byOwn, _ := futex(words[0], futexWake, 1, 0, nil)
			// Neither wakes a thread that a signal has called away.
			if byOther+byOwn > 0 {
				<-done
				return byOwn == 0, nil
			}
		}
		if err := waitErr.Load(); err != nil {
			return false, fmt.Errorf("futex: %w", errors.Join(*err, errors.New("the wait ended early")))
		}
		time.Sleep(10 * time.Microsecond)
	}
}

func futex(word unsafe.Pointer, operation, value, count uintptr, target unsafe.Pointer) (int, error) {
	n, _, errno := unix.Syscall6(unix.SYS_FUTEX, uintptr(word), operation, value, count, uintptr(target), 0)
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}
