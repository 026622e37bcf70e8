package resolve

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"utrace/internal/binary/object"
	"utrace/internal/resolve/values"
	"utrace/internal/spec"
)

var errNoProgram = errors.New("a probe starts with its file, as in libc:malloc; " +
	"TARGET can be left out only with a command or -p")

// programs returns the files of a probe that has no target.
func (s *fileSet) programs(probe *spec.Probe) ([]*object.File, error) {
	if files := s.locator.Programs(); len(files) > 0 {
		return files, nil
	}
	return nil, fmt.Errorf("%s: %w", probe.Point, errNoProgram)
}

// inUse returns the files that are known to be loaded, programs first.
func (s *fileSet) inUse() []*object.File {
	programs := s.locator.Programs()
	isProgram := func(file *object.File) bool { return slices.Contains(programs, file) }
	return append(programs, slices.DeleteFunc(s.locator.InUse(), isProgram)...)
}

// matching returns the files in use whose path, name, or name before ".so" fits glob.
func (s *fileSet) matching(glob spec.Pattern) ([]*object.File, error) {
	all := s.inUse()
	if len(all) == 0 {
		return nil, fmt.Errorf("%s: a glob as TARGET picks among the files of a command, of -p or of --cgroup",
			glob.Text)
	}
	var files []*object.File
	var names []string
	for _, file := range all {
		name := filepath.Base(file.Path)
		short, _, _ := strings.Cut(name, ".so")
		if glob.Match(name) || glob.Match(short) || strings.Contains(glob.Text, "/") && glob.Match(file.Path) {
			files = append(files, file)
		}
		names = appendNew(names, name)
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("no file that the traced processes use matches %s; they use %s",
			glob.Text, strings.Join(names, ", "))
	}
	return files, nil
}

// process leads values to the other files of the traced program.
type process struct{ files *fileSet }

func (p process) compilers(files []*object.File) (compilers []*values.Compiler) {
	for _, file := range files {
		compilers = append(compilers, p.files.resolver(file).values)
	}
	return compilers
}

func (p process) Program() *values.Compiler {
	if programs := p.compilers(p.files.locator.Programs()); len(programs) > 0 {
		return programs[0]
	}
	return nil
}

func (p process) Files() []*values.Compiler { return p.compilers(p.files.inUse()) }

func (p process) Open(target string) (*values.Compiler, error) {
	files, err := p.files.locator.Open(target)
	if err != nil {
		return nil, err
	}
	return p.compilers(files)[0], nil
}
