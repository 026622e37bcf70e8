package locate

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

const deletedSuffix = " (deleted)"

// process is a traced process as /proc shows it.
type process struct {
	pid int
	// folder is that of a live thread: once the main one exits, its own is empty.
	folder   string
	mappings []mapping
}

// mapping is a file that a process maps as code.
type mapping struct {
	// addresses is the mapping's name under map_files.
	addresses string
	// path is the file's name when it was mapped, as the process knew it.
	path string
	identity
}

func readProcess(pid int) (*process, error) {
	p := &process{pid: pid, folder: "/proc/" + strconv.Itoa(pid)}
	maps, err := os.ReadFile(p.folder + "/maps")
	if len(maps) == 0 {
		threads, _ := os.ReadDir(p.folder + "/task")
		for _, thread := range threads {
			if maps, err = os.ReadFile("/proc/" + thread.Name() + "/maps"); len(maps) > 0 {
				p.folder = "/proc/" + thread.Name()
				break
			}
		}
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("no process has pid %d", pid)
	case errors.Is(err, fs.ErrPermission):
		return nil, fmt.Errorf("cannot see which files process %d maps: that takes its own user, or CAP_SYS_PTRACE", pid)
	case len(maps) == 0:
		return nil, fmt.Errorf("process %d runs no program: it has exited, or is a kernel thread", pid)
	}
	p.mappings = parseMaps(string(maps))
	return p, nil
}

func parseMaps(text string) []mapping {
	var mappings []mapping
	for line := range strings.Lines(text) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 6)
		if len(fields) < 6 || !strings.Contains(fields[1], "x") {
			continue
		}
		var start, end uint64
		var major, minor uint32
		m := mapping{path: strings.TrimSuffix(strings.TrimLeft(fields[5], " "), deletedSuffix)}
		m.path = strings.ReplaceAll(m.path, `\012`, "\n")
		_, err := fmt.Sscanf(fields[0]+" "+fields[3]+" "+fields[4], "%x-%x %x:%x %d", &start, &end, &major, &minor, &m.inode)
		m.addresses, m.device = fmt.Sprintf("%x-%x", start, end), unix.Mkdev(major, minor)
		seen := slices.ContainsFunc(mappings, func(other mapping) bool { return other.identity == m.identity && other.path == m.path })
		if err == nil && strings.HasPrefix(m.path, "/") && !seen {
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
	return strings.TrimSuffix(target, deletedSuffix)
}

// openInRoot resolves path as the process would, absolute symbolic links too.
func (p *process) openInRoot(path string) (*os.File, error) {
	root, err := os.OpenFile(p.root(), unix.O_PATH, 0)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	descriptor, err := unix.Openat2(int(root.Fd()), path, &unix.OpenHow{Flags: uint64(openFlags), Resolve: unix.RESOLVE_IN_ROOT})
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(descriptor), path), nil
}

// open returns the very file that is mapped. map_files always leads there, but
// takes privilege; each other way must prove by its inode that it does.
func (p *process) open(m mapping) (*os.File, error) {
	if descriptor, err := os.OpenFile(p.folder+"/map_files/"+m.addresses, openFlags, 0); err == nil {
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
