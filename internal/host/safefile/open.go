// Package safefile opens files for a privileged process in folders where other
// users may have left symbolic links.
package safefile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// maxLinks is the kernel's limit for one path.
const maxLinks = 40

// Open is os.OpenFile, except that it follows only the symbolic links of root
// and of the effective user, in any part of the path.
func Open(path string, flags int, perm fs.FileMode) (*os.File, error) {
	var w walk
	fd, err := w.open(unix.AT_FDCWD, path, flags, uint32(perm))
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(fd), path), nil
}

// PrivateFolder opens a folder that only the effective user can write. It makes
// what is missing of the path, but only inside folders of that user: under sudo,
// the path may lead into someone else's home.
func PrivateFolder(path string) (*os.Root, error) { return openFolder(path, othersWrite) }

// OwnFolder is PrivateFolder for a folder that the user shares with other
// programs, which may have let a group write to it.
func OwnFolder(path string) (*os.Root, error) { return openFolder(path, unix.S_IWOTH) }

const othersWrite = unix.S_IWGRP | unix.S_IWOTH

func openFolder(path string, forbidden uint32) (*os.Root, error) {
	folder, err := ownFolder(filepath.Clean(path))
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	if !isOwn(folder, forbidden) {
		return nil, fmt.Errorf("other users can write to %s", path)
	}
	return os.OpenRoot(fmt.Sprintf("/proc/self/fd/%d", folder.Fd()))
}

// CacheFolder is utrace's own, in the user's cache folder.
func CacheFolder() (*os.Root, error) {
	caches, err := os.UserCacheDir()
	if err != nil {
		return nil, err
	}
	return PrivateFolder(filepath.Join(caches, "utrace"))
}

// IsPrivate reports whether only the effective user can write to the file.
func IsPrivate(file *os.File) bool { return isOwn(file, othersWrite) }

func isOwn(file *os.File, forbidden uint32) bool {
	var stat unix.Stat_t
	return unix.Fstat(int(file.Fd()), &stat) == nil && int(stat.Uid) == os.Geteuid() && stat.Mode&forbidden == 0
}

func ownFolder(path string) (*os.File, error) {
	const flags = unix.O_PATH | unix.O_DIRECTORY
	folder, err := Open(path, flags, 0)
	if !errors.Is(err, fs.ErrNotExist) || path == filepath.Dir(path) {
		return folder, err
	}
	parent, err := ownFolder(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	defer parent.Close()
	var stat unix.Stat_t
	if err := unix.Fstat(int(parent.Fd()), &stat); err != nil || int(stat.Uid) != os.Geteuid() {
		return nil, fmt.Errorf("%s belongs to another user", parent.Name())
	}
	if err := unix.Mkdirat(int(parent.Fd()), filepath.Base(path), 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, &fs.PathError{Op: "mkdir", Path: path, Err: err}
	}
	return Open(path, flags, 0)
}

// walk resolves one path a name at a time, through descriptors, so that nothing
// can be swapped between the check of a name and its use.
type walk struct{ links int }

func (w *walk) open(folder int, path string, flags int, perm uint32) (int, error) {
	flags |= unix.O_CLOEXEC
	slash := strings.LastIndexByte(path, '/')
	if slash < 0 {
		return w.openName(folder, path, flags, perm)
	}
	parentPath, name := strings.TrimRight(path[:slash], "/"), path[slash+1:]
	const parentFlags = unix.O_PATH | unix.O_DIRECTORY | unix.O_CLOEXEC
	var parent int
	var err error
	if parentPath == "" {
		parent, err = unix.Open("/", parentFlags, 0)
	} else {
		parent, err = w.open(folder, parentPath, parentFlags, 0)
	}
	if err != nil {
		return -1, err
	}
	defer unix.Close(parent)
	if name == "" {
		name = "."
	}
	return w.openName(parent, name, flags, perm)
}

func (w *walk) openName(folder int, name string, flags int, perm uint32) (int, error) {
	if link, err := unix.Openat(folder, name, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0); err == nil {
		defer unix.Close(link)
		var stat unix.Stat_t
		if unix.Fstat(link, &stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFLNK {
			if stat.Uid != 0 && int(stat.Uid) != os.Geteuid() {
				return -1, fmt.Errorf("%s is a symbolic link that another user (uid %d) made", name, stat.Uid)
			}
			return w.follow(folder, link, name, flags, perm)
		}
	}
	return unix.Openat(folder, name, flags|unix.O_NOFOLLOW, perm)
}

func (w *walk) follow(folder, link int, name string, flags int, perm uint32) (int, error) {
	if w.links++; w.links > maxLinks {
		return -1, unix.ELOOP
	}
	// The text of /proc/self/fd/1 need not be a path.
	var filesystem unix.Statfs_t
	if unix.Fstatfs(link, &filesystem) == nil && filesystem.Type == unix.PROC_SUPER_MAGIC {
		return unix.Openat(folder, name, flags, perm)
	}
	target := make([]byte, unix.PathMax)
	length, err := unix.Readlinkat(link, "", target)
	if err != nil {
		return -1, err
	}
	return w.open(folder, string(target[:length]), flags, perm)
}
