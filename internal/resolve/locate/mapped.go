package locate

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"utrace/internal/binary/object"
)

// inProcesses returns target as the traced processes have it, or nothing if
// our own file system must answer.
func (l *Locator) inProcesses(target string) ([]*object.File, error) {
	var files []*object.File
	for _, p := range l.processes {
		for _, m := range p.mappingsOf(target) {
			candidates, err := l.filesBehind(p, m)
			if err != nil && l.hasLeft(p.pid) {
				continue
			}
			if err != nil {
				return nil, err
			}
			files = appendNew(files, candidates...)
		}
	}
	if len(files) > 0 || len(l.processes) == 0 {
		return files, nil
	}
	for _, p := range l.processes {
		if file := l.unmappedIn(p, target); file != nil {
			files = appendNew(files, file)
		}
	}
	isOnHost := func(p *process) bool { return !p.isContainer() }
	if len(files) == 0 && !l.scope.Gathered && !strings.Contains(target, "/") &&
		!slices.ContainsFunc(l.processes, isOnHost) {
		// They could never load a file of ours.
		return nil, fmt.Errorf("%s: %w in the traced processes or among the libraries of their containers; "+
			"give the path that it has there", target, ErrNotFound)
	}
	if len(files) == 0 {
		var err error
		if files, err = l.onDisk(target); err != nil {
			return nil, err
		}
	}
	if !slices.ContainsFunc(files, l.isMapped) {
		l.Notes = append(l.Notes,
			fmt.Sprintf("no traced process maps %s now; it counts once one loads it", files[0].Path))
	}
	return files, nil
}

func (l *Locator) openMapping(p *process, m mapping) (*object.File, error) {
	descriptor, err := p.open(m)
	if err != nil {
		return nil, err
	}
	return l.adopt(descriptor, m.path)
}

// filesBehind returns the file that is mapped, or two of which it is one.
func (l *Locator) filesBehind(p *process, m mapping) ([]*object.File, error) {
	descriptor, err := p.open(m)
	if err != nil {
		return nil, err
	}
	id, _ := identify(descriptor)
	original, known := l.originals[id]
	if !known {
		original = l.original(p, m, descriptor)
		l.originals[id] = original
	}
	file, err := l.adopt(descriptor, m.path)
	if err != nil {
		return nil, err
	}
	files := []*object.File{file}
	if original != nil {
		files = appendNew(files, original)
	}
	for _, file := range files {
		l.noteOrigin(file, p, m.path)
	}
	return files, nil
}

// isMapped opens what the maps show under the file's number, which a snapshot of
// it has too.
func (l *Locator) isMapped(file *object.File) bool {
	id, _ := identify(file.Descriptor())
	return slices.ContainsFunc(l.processes, func(p *process) bool {
		return slices.ContainsFunc(p.mappings, func(m mapping) bool {
			if uint32(m.inode) != uint32(id.inode) {
				return false
			}
			files, err := l.filesBehind(p, m)
			return err != nil || slices.Contains(files, file)
		})
	})
}

// unmappedIn finds a file that a process with its own file system may load later.
func (l *Locator) unmappedIn(p *process, target string) *object.File {
	if p.sharesOurFiles() {
		return nil
	}
	if ours, err := l.openPath(target); err == nil && strings.Contains(target, "/") && l.isMapped(ours) {
		return ours
	}
	paths := []string{target}
	if !strings.Contains(target, "/") {
		paths = nil
		for _, folder := range SystemFolders() {
			found, _ := filepath.Glob(p.root() + folder + "/*.so*")
			for _, path := range found {
				if base := filepath.Base(path); NamesFile(target, base) {
					paths = append(paths, filepath.Join(folder, base))
				}
			}
		}
	}
	for _, path := range paths {
		if descriptor, err := p.openInRoot(path); err == nil {
			if file, err := l.adopt(descriptor, path); err == nil {
				l.noteOrigin(file, p, path)
				return file
			}
		}
	}
	return nil
}

func (p *process) mappingsOf(target string) []mapping {
	if strings.Contains(target, "/") {
		return p.mappingsAt(p.spellings(target)...)
	}
	found := p.mappingsWhere(func(m mapping) bool {
		base := filepath.Base(m.path)
		return namesLoaded(target, base) || NamesFile(target, strings.TrimPrefix(base, "memfd:"))
	})
	if len(found) > 0 {
		return found
	}
	if p.calls(target) {
		return p.mappingsAt(p.executable())
	}
	if path, err := exec.LookPath(target); err == nil || errors.Is(err, exec.ErrDot) {
		return p.mappingsAt(p.spellings(path)...)
	}
	return nil
}

// spellings returns the names under which the maps could show path.
func (p *process) spellings(path string) []string {
	names := []string{filepath.Clean(path), realPath(path)}
	if !filepath.IsAbs(path) {
		return names
	}
	if descriptor, err := p.openInRoot(path); err == nil {
		defer descriptor.Close()
		names = append(names, linkTarget(fmt.Sprintf("/proc/self/fd/%d", descriptor.Fd())))
	}
	// /proc/PID/exe and its like lead to the file even if it is deleted.
	return append(names, linkTarget(path))
}

func (p *process) mappingsAt(paths ...string) []mapping {
	return p.mappingsWhere(func(m mapping) bool { return slices.Contains(paths, m.path) })
}

func (p *process) mappingsWhere(keep func(mapping) bool) []mapping {
	return slices.DeleteFunc(slices.Clone(p.mappings), func(m mapping) bool { return !keep(m) })
}
