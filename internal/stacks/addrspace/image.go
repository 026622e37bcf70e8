package addrspace

import (
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"utrace/internal/binary/object"
	"utrace/internal/host/procfs"
)

// The names of mappings that have no file.
const (
	vdso = "[vdso]"
	// Trampolines is the kernel's page into which return probes divert returns.
	Trampolines = "[uprobes]"
	Anonymous   = "[anonymous]"
)

// Image is a mapped file, or other code.
type Image struct {
	// Path is the name that the process knows.
	Path string
	// Root leads to the process's file system, if the file is only there.
	Root  string
	file  *object.File
	stamp stamp
}

// stamp tells files apart, and the versions of one that is overwritten in place.
type stamp struct {
	device, inode uint64
	size          int64
	modified      unix.Timespec
}

func stampOf(descriptor int) stamp {
	var stat unix.Stat_t
	if unix.Fstat(descriptor, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG {
		return stamp{}
	}
	return stamp{stat.Dev, stat.Ino, stat.Size, stat.Mtim}
}

// File is nil if the code is in no ELF file that could be opened, or if that file
// has been overwritten since.
func (i *Image) File() *object.File {
	if i.file == nil || stampOf(int(i.file.Descriptor().Fd())) != i.stamp {
		return nil
	}
	return i.file
}

// images opens each file once.
type images struct {
	opened map[stamp]*Image
	// fileless holds the rest by name.
	fileless map[string]*Image
}

func (s *images) close() {
	for _, image := range s.opened {
		if image.file != nil {
			image.file.Close()
		}
	}
	*s = images{}
}

// find tries the process's own view first. Once the process is gone, the path
// may lead elsewhere, so the inode has to match.
func (s *images) find(pid uint32, mapping *Mapping) *Image {
	path, inode := mapping.Path, mapping.Inode
	if inode == 0 {
		return s.withoutFile(path)
	}
	folder := fmt.Sprintf("/proc/%d", pid)
	root := folder + "/root"
	if image := s.open(root+path, path, inode); image != nil {
		if s.open(path, path, inode) != image {
			image.Root = root
		}
		return image
	}
	for _, place := range []string{folder + mapping.FileLink(), path} {
		if image := s.open(place, path, inode); image != nil {
			return image
		}
	}
	for _, image := range s.opened {
		if image.stamp.inode == inode && filepath.Base(image.Path) == filepath.Base(path) && image.File() != nil {
			return image
		}
	}
	return s.withoutFile(path)
}

// open returns nil unless place is a regular file with that inode; 0 allows any.
func (s *images) open(place, path string, inode uint64) *Image {
	// The process chooses the path, and merely opening a device can do harm.
	handle, err := unix.Open(place, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer unix.Close(handle)
	found := stampOf(handle)
	if found == (stamp{}) || inode != 0 && found.inode != inode {
		return nil
	}
	if s.opened[found] == nil {
		image := &Image{Path: path, stamp: found}
		if descriptor, err := os.Open(fmt.Sprintf("/proc/self/fd/%d", handle)); err == nil {
			image.file, _ = object.FromDescriptor(descriptor, path)
		}
		if s.opened == nil {
			s.opened = map[stamp]*Image{}
		}
		s.opened[found] = image
	}
	return s.opened[found]
}

func (s *images) withoutFile(name string) *Image {
	if name == "" || name == "//anon" {
		name = Anonymous
	}
	if s.fileless[name] != nil {
		return s.fileless[name]
	}
	var image *Image
	if name == vdso {
		image = s.copyVDSO()
	}
	if image == nil {
		image = &Image{Path: name}
	}
	if s.fileless == nil {
		s.fileless = map[string]*Image{}
	}
	s.fileless[name] = image
	return image
}

// copyVDSO makes a file of our own vdso, which every 64-bit process shares.
func (s *images) copyVDSO() *Image {
	descriptor, err := unix.MemfdCreate("vdso", unix.MFD_CLOEXEC)
	if err != nil {
		return nil
	}
	defer unix.Close(descriptor)
	code, _, _ := procfs.Code(os.Getpid())
	for _, m := range code {
		if m.Path != vdso {
			continue
		}
		// With file capabilities, /proc/self/mem would be refused.
		written, _, _ := unix.Syscall(unix.SYS_WRITE, uintptr(descriptor), uintptr(m.Start), uintptr(m.End-m.Start))
		if uint64(written) == m.End-m.Start {
			return s.open(fmt.Sprintf("/proc/self/fd/%d", descriptor), vdso, 0)
		}
	}
	return nil
}
