// Package locate turns a probe's TARGET into the open files that the traced
// program really runs.
package locate

import (
	"debug/elf"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"utrace/internal/binary/object"
	"utrace/internal/host/procfs"
	"utrace/internal/spec/suggest"
)

// Scope says whose files short names mean. Its zero value is the system's.
type Scope struct {
	// Command is the path of the command that is to be started, or "".
	Command string
	// PIDs are the traced processes.
	PIDs []int
	// Gathered marks PIDs that the user did not each name, so some may have exited.
	Gathered bool
	// Named are the processes that the others were gathered from, if any.
	Named []int
	// AnyMachine admits files that this machine cannot run.
	AnyMachine bool
}

// Locator opens each inode once, and keeps it open until Close.
type Locator struct {
	scope     Scope
	processes []*process
	// opened may have several names for a file, as overlay mounts give it.
	opened map[identity]*object.File
	// originals has, for a mapped file, the one that overlayfs may have copied it from.
	originals map[identity]*object.File
	origins   map[*object.File]*Origin
	targets   map[string][]*object.File
	cache     *loaderCache
	// Notes say which targets the traced program does not use.
	Notes []string
}

// New reads the memory maps of the scope's processes.
func New(scope Scope) (*Locator, error) {
	l := &Locator{
		scope: scope, opened: map[identity]*object.File{}, originals: map[identity]*object.File{},
		origins: map[*object.File]*Origin{}, targets: map[string][]*object.File{},
	}
	for _, pid := range scope.PIDs {
		p, err := readProcess(pid)
		if err != nil && l.hasLeft(pid) {
			continue
		}
		if err != nil {
			return nil, err
		}
		l.processes = append(l.processes, p)
	}
	return l, nil
}

// hasLeft reports whether a gathered process has exited, reaped or not.
func (l *Locator) hasLeft(pid int) bool {
	code, _, err := procfs.Code(pid)
	return l.scope.Gathered && len(code) == 0 && !errors.Is(err, fs.ErrPermission)
}

// Close closes every file that the Locator returned.
func (l *Locator) Close() {
	l.CloseUnless(func(*object.File) bool { return false })
}

// CloseUnless gives back the descriptors of files that were only looked at.
func (l *Locator) CloseUnless(keep func(*object.File) bool) {
	closed := map[*object.File]bool{}
	maps.DeleteFunc(l.opened, func(_ identity, file *object.File) bool {
		if !closed[file] && !keep(file) {
			file.Close()
			closed[file] = true
		}
		return closed[file]
	})
	clear(l.originals)
	clear(l.targets)
}

// Roots are the file systems of the traced processes, where they differ from ours.
func (l *Locator) Roots() []string {
	var roots []string
	for _, p := range l.processes {
		if !p.sharesOurFiles() {
			roots = append(roots, p.root())
		}
	}
	return roots
}

// Open returns the files that target stands for. There are several if processes
// map different files of one name, or if the loader may choose among several.
func (l *Locator) Open(target string) ([]*object.File, error) {
	if files, known := l.targets[target]; known {
		return files, nil
	}
	files, err := l.inProcesses(target)
	if len(files) == 0 && err == nil {
		files, err = l.onDisk(target)
	}
	if err == nil && !strings.Contains(target, "/") {
		files, err = l.withoutHostFiles(target, files)
		for _, file := range files {
			l.origin(file).ByName = true
		}
	}
	if err != nil {
		return nil, err
	}
	l.targets[target] = files
	return files, nil
}

// Mapped returns the code files of the traced processes that can be opened,
// and in a scope of containers only their own.
func (l *Locator) Mapped() []*object.File {
	var files []*object.File
	for _, p := range l.processes {
		for _, m := range p.mappings {
			candidates, _ := l.filesBehind(p, m)
			files = appendNew(files, candidates...)
		}
	}
	isHosts := func(file *object.File) bool { return l.OriginOf(file).Host }
	if i := slices.IndexFunc(files, isHosts); i >= 0 && l.ofContainers() {
		note := "processes of the scope run files of the host, such as " + files[i].Path +
			", which are probed only by their paths"
		if !slices.Contains(l.Notes, note) {
			l.Notes = append(l.Notes, note)
		}
		files = slices.DeleteFunc(files, isHosts)
	}
	return files
}

// InUse returns the files that the command or the processes are known to run.
func (l *Locator) InUse() []*object.File {
	files := l.Mapped()
	if program := l.program(); program != nil {
		files = appendNew(appendNew(files, program), l.Libraries(program)...)
	}
	return files
}

// IsBeyondCommand reports whether there is a command, and file is neither its
// program nor a library that the loader will give it.
func (l *Locator) IsBeyondCommand(file *object.File) bool {
	program := l.program()
	return program != nil && program != file && !slices.Contains(l.Libraries(program), file)
}

func (l *Locator) onDisk(target string) ([]*object.File, error) {
	if below, ok := strings.CutPrefix(target, "~/"); ok {
		// The quotes around a probe keep the shell from doing this.
		return l.openAll(filepath.Join(os.Getenv("HOME"), below))
	}
	if strings.Contains(target, "/") {
		return l.openAll(target)
	}
	if path := l.commandNamed(target); path != "" {
		return l.openAll(path)
	}
	program := l.program()
	if files := l.neededNamed(program, target); len(files) > 0 {
		return files, nil
	}
	if path, err := exec.LookPath(target); err == nil || errors.Is(err, exec.ErrDot) {
		files, err := l.openAll(path)
		return files, l.withNamesake(err, target)
	}
	if files := l.installedNamed(program, target); len(files) > 0 {
		if program != nil && program.Interpreter() == "" {
			l.Notes = append(l.Notes, fmt.Sprintf(
				"%s is linked statically and does not load %s; to probe its own copy, make it the target",
				program.Path, files[0].Path))
		}
		return files, nil
	}
	if info, err := os.Stat(target); err == nil && !info.IsDir() {
		return l.openAll("./" + target)
	}
	return nil, l.notFound(target)
}

// withNamesake adds to err a program in PATH that a wrapper script hides.
func (l *Locator) withNamesake(err error, name string) error {
	if err == nil {
		return nil
	}
	for _, folder := range filepath.SplitList(os.Getenv("PATH")) {
		if file, failure := l.openPath(filepath.Join(folder, name)); failure == nil {
			return fmt.Errorf("%w\nIf it is a wrapper, name the program that it runs, which may be %s", err, file.Path)
		}
	}
	return err
}

// ErrNotFound is wrapped by the error for a short name that leads nowhere.
var ErrNotFound = errors.New("no such program or library")

func (l *Locator) notFound(target string) error {
	places := "PATH or on the loader's search path"
	switch {
	case len(l.processes) > 0:
		places = "the traced processes, in " + places
	case l.scope.Command != "":
		places = "the command, in its libraries, in " + places
	}
	advice := "give its path"
	if library := "lib" + target; len(l.installedNamed(l.program(), library)) > 0 {
		advice = "did you mean " + library + "?"
	} else if name := nearestFile(target, l.InUse()); name != "" {
		advice = "did you mean " + name + "?"
	}
	return fmt.Errorf("%s: %w in %s; %s", target, ErrNotFound, places, advice)
}

// commandNamed returns the command, or an interpreter of it, if it has that name.
func (l *Locator) commandNamed(name string) string {
	for _, path := range interpreterChain(l.scope.Command) {
		if filepath.Base(path) == name || filepath.Base(realPath(path)) == name {
			return path
		}
	}
	return ""
}

// program is the ELF file that starting the command runs, or nil.
func (l *Locator) program() *object.File {
	chain := interpreterChain(l.scope.Command)
	if len(chain) == 0 {
		return nil
	}
	file, _ := l.openPath(chain[len(chain)-1]) // starting the command reports what is wrong with it
	return file
}

func (l *Locator) openAll(path string) ([]*object.File, error) {
	file, err := l.openPath(path)
	if err != nil {
		return nil, err
	}
	return []*object.File{file}, nil
}

// usable opens the paths that the loader would accept, and passes over the rest.
func (l *Locator) usable(paths ...string) []*object.File {
	var files []*object.File
	for _, path := range paths {
		if file, err := l.openPath(path); err == nil && file.ELF.Type == elf.ET_DYN {
			files = appendNew(files, file)
		}
	}
	return files
}

func appendNew(files []*object.File, more ...*object.File) []*object.File {
	for _, file := range more {
		if !slices.Contains(files, file) {
			files = append(files, file)
		}
	}
	return files
}

// realPath resolves symbolic links, as far as the path still exists.
func realPath(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	resolved, err := filepath.EvalSymlinks(path)
	switch {
	case err == nil:
		return resolved
	case errors.Is(err, fs.ErrNotExist) && filepath.Dir(path) != path:
		return filepath.Join(realPath(filepath.Dir(path)), filepath.Base(path))
	}
	return path
}

// NamesFile reports whether a short name means the file with that base name:
// libssl, libssl.so and libssl.so.3 all mean libssl.so.3.
func NamesFile(name, base string) bool {
	rest, found := strings.CutPrefix(base, name)
	if !found || rest == "" {
		return found
	}
	versioned := len(rest) > 1 && rest[0] == '-' && rest[1] >= '0' && rest[1] <= '9'
	return strings.Contains(base, ".so") && (rest[0] == '.' || versioned || name == "ld-linux")
}

func nearestFile(name string, files []*object.File) string {
	var names []string
	for _, file := range files {
		short, _, _ := strings.Cut(filepath.Base(file.Path), ".so")
		names = append(names, short)
	}
	if near := suggest.Near(name, slices.Values(names)); len(near) > 0 {
		return near[0]
	}
	return ""
}
