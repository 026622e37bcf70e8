package locate

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"utrace/internal/binary/object"
	"utrace/internal/host/inode"
	"utrace/internal/reason"
)

// Probes for a gathered scope are file-wide. One on the host's libc slows the
// whole machine, which is not what a user asks for who names a container. So
// there a short name does not stand for a file of the host.

// initRoot is the host's root, also where utrace itself runs in a container.
const initRoot = "/proc/1/root"

// Origin is what is known of where a file was found.
type Origin struct {
	// ByName marks a file that a short name has led to.
	ByName bool
	// Host marks the host's own file, in a gathered scope.
	Host bool
	// Process is one that has the file in a file system of its own, or 0.
	Process int
	// Doubts say why the file may not be all that its target stands for.
	Doubts []reason.Reason

	// hostPath is the name that the host has for its file.
	hostPath string
}

// OriginOf is for a file that the Locator returned.
func (l *Locator) OriginOf(file *object.File) Origin {
	origin := *l.origin(file)
	origin.Host = origin.Host || l.scope.Gathered && origin.Process == 0
	return origin
}

func (l *Locator) origin(file *object.File) *Origin {
	if l.origins[file] == nil {
		l.origins[file] = &Origin{}
	}
	return l.origins[file]
}

func (l *Locator) doubt(file *object.File, why reason.Reason) {
	if origin := l.origin(file); !slices.Contains(origin.Doubts, why) {
		origin.Doubts = append(origin.Doubts, why)
	}
}

// noteOrigin records that a process has a file under that path.
func (l *Locator) noteOrigin(file *object.File, p *process, path string) {
	origin := l.origin(file)
	if p.isContainer() {
		path = p.innerPath(path)
	}
	if p.hasHostFile(file, path) {
		origin.Host, origin.hostPath = l.scope.Gathered, path
	} else if origin.Process == 0 {
		origin.Process = p.pid
	}
}

// hasHostFile reports whether the host has that very file where the process has
// it, as through a bind mount.
func (p *process) hasHostFile(file *object.File, path string) bool {
	if p.sharesOurFiles() {
		return true
	}
	return slices.ContainsFunc([]string{"", initRoot}, func(root string) bool {
		if info, err := os.Stat(root + path); err != nil || !info.Mode().IsRegular() {
			return false
		}
		hosts, err := os.OpenFile(root+path, openFlags, 0)
		if err != nil {
			return false
		}
		defer hosts.Close()
		same, _ := inode.Same(hosts, file.Descriptor())
		return same
	})
}

// isContainer reports whether a process has a root of its own, with its program
// inside. A daemon that has shut itself in an empty folder has not.
func (p *process) isContainer() bool {
	if sameFolder(p.root(), "/") || sameFolder(p.root(), initRoot) {
		return false
	}
	root, _ := os.Readlink(p.root())
	return root == "/" || strings.HasPrefix(p.executable(), root+"/")
}

func sameFolder(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

// innerPath turns a path of the maps into the one that the process uses.
func (p *process) innerPath(path string) string {
	root, _ := os.Readlink(p.root())
	if inner, found := strings.CutPrefix(path, root+"/"); found {
		return "/" + inner
	}
	return path
}

// guardsHost reports whether the scope is gathered, and not from a process of
// the host that the user named.
func (l *Locator) guardsHost() bool {
	return l.scope.Gathered && !slices.ContainsFunc(l.processes, func(p *process) bool {
		return slices.Contains(l.scope.Named, p.pid) && !p.isContainer()
	})
}

// ofContainers reports whether the host's files may be probed only by their paths.
func (l *Locator) ofContainers() bool {
	return l.guardsHost() && slices.ContainsFunc(l.processes, (*process).isContainer)
}

// OpenInstalled opens a file of the host that a search has led to, not the user.
func (l *Locator) OpenInstalled(path string) ([]*object.File, error) {
	files, err := l.Open(path)
	if err != nil {
		return nil, err
	}
	return l.withoutHostFiles(filepath.Base(path), files)
}

// withoutHostFiles drops the host's from the files that a short name stands for,
// in a scope of containers.
func (l *Locator) withoutHostFiles(name string, files []*object.File) ([]*object.File, error) {
	isHosts := func(file *object.File) bool { return l.OriginOf(file).Host }
	i := slices.IndexFunc(files, isHosts)
	others := slices.DeleteFunc(slices.Clone(files), isHosts)
	if i < 0 || !l.guardsHost() || len(others) == 0 && !l.ofContainers() {
		return files, nil
	}
	path := cmp.Or(l.origin(files[i]).hostPath, files[i].Path)
	if len(others) == 0 {
		return nil, fmt.Errorf("%s: no container of the scope has a file of its own by that name; "+
			"to probe the host's in every process that runs it, give its path, %s", name, path)
	}
	why := reason.HostFileLeftOut.Becausef("a process of the scope runs the host's %s, which is not probed; "+
		"to probe it in every process that runs it, give its path", path)
	l.Notes = append(l.Notes, why.Text)
	for _, file := range others {
		l.doubt(file, why)
	}
	return others, nil
}
