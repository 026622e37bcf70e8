package locate

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"utrace/internal/host/procfs"
)

// process is a traced process as /proc shows it.
type process struct {
	pid int
	// folder is that of a live thread: once the main one exits, its own is empty.
	folder   string
	mappings []mapping
}

// mapping is a file that a process maps as code.
type mapping struct {
	// fileLink leads from the process's folder to the file.
	fileLink string
	// path is the file's name when it was mapped, as the process knew it.
	path string
	identity
}

func readProcess(pid int) (*process, error) {
	code, folder, err := procfs.Code(pid)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("no process has pid %d", pid)
	case errors.Is(err, fs.ErrPermission):
		return nil, fmt.Errorf("cannot see which files process %d maps: that takes its own user, or CAP_SYS_PTRACE",
			pid)
	case len(code) == 0:
		return nil, fmt.Errorf("process %d runs no program: it has exited, or is a kernel thread", pid)
	}
	p := &process{pid: pid, folder: folder}
	p.mappings = distinctFiles(append(code, p.dataOfLoadedFiles()...))
	return p, nil
}

// dataOfLoadedFiles leads to a program or library whose code has been moved to
// other memory, as for huge pages.
func (p *process) dataOfLoadedFiles() []procfs.Mapping {
	executable := p.executable()
	return slices.DeleteFunc(procfs.All(p.pid), func(m procfs.Mapping) bool {
		return !m.Writable || m.Path != executable && !strings.Contains(filepath.Base(m.Path)+".", ".so.")
	})
}

func distinctFiles(code []procfs.Mapping) []mapping {
	var mappings []mapping
	for _, region := range code {
		m := mapping{fileLink: region.FileLink(), path: region.Path, identity: identity{region.Device, region.Inode}}
		seen := slices.ContainsFunc(mappings, func(other mapping) bool {
			return other.identity == m.identity && other.path == m.path
		})
		if strings.HasPrefix(m.path, "/") && !seen {
			mappings = append(mappings, m)
		}
	}
	return mappings
}

func (p *process) root() string { return p.folder + "/root" }

func (p *process) sharesOurFiles() bool {
	same := func(entry string) bool {
		theirs, _ := os.Readlink(p.folder + entry)
		ours, _ := os.Readlink("/proc/self" + entry)
		return theirs == ours
	}
	return same("/ns/mnt") && same("/root")
}

// executable is the path of the process's program, as mappings spell it.
func (p *process) executable() string { return linkTarget(p.folder + "/exe") }

// calls reports whether the process goes by name, as one that was started
// through a symbolic link does.
func (p *process) calls(name string) bool {
	arguments, _ := os.ReadFile(p.folder + "/cmdline")
	first, _, _ := strings.Cut(string(arguments), "\x00")
	return filepath.Base(first) == name
}

func linkTarget(link string) string {
	target, _ := os.Readlink(link)
	return strings.TrimSuffix(target, procfs.DeletedSuffix)
}

// openInRoot resolves path as the process would, absolute symbolic links too.
func (p *process) openInRoot(path string) (*os.File, error) {
	root, err := os.OpenFile(p.root(), unix.O_PATH, 0)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	descriptor, err := unix.Openat2(int(root.Fd()), path,
		&unix.OpenHow{Flags: uint64(openFlags), Resolve: unix.RESOLVE_IN_ROOT})
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(descriptor), path), nil
}

// open returns the very file that is mapped. map_files always leads there, but
// takes privilege; each other way must prove by its inode that it does.
func (p *process) open(m mapping) (*os.File, error) {
	if descriptor, err := os.OpenFile(p.folder+m.fileLink, openFlags, 0); err == nil {
		return descriptor, nil
	}
	var paths []string
	links, _ := filepath.Glob(p.folder + "/fd/*")
	for _, link := range append(links, p.folder+"/exe") {
		if linkTarget(link) == m.path {
			paths = append(paths, link)
		}
	}
	for _, path := range append(paths, p.root()+m.path, m.path) {
		// On overlayfs and btrfs, stat and the maps name different devices.
		var status unix.Stat_t
		if unix.Stat(path, &status) == nil && status.Ino == m.inode {
			if descriptor, err := os.OpenFile(path, openFlags, 0); err == nil {
				return descriptor, nil
			}
		}
	}
	return nil, fmt.Errorf("process %d maps a %s that is deleted, replaced or unreadable; "+
		"reaching it takes CAP_CHECKPOINT_RESTORE or CAP_SYS_ADMIN", p.pid, m.path)
}
