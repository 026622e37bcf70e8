package resolve

import (
	"errors"
	"path/filepath"
	"slices"

	"utrace/internal/binary"
	"utrace/internal/binary/index"
	"utrace/internal/binary/object"
	"utrace/internal/binary/sdt"
	"utrace/internal/dwarf/debugfile"
	"utrace/internal/resolve/locate"
	"utrace/internal/spec"
)

// fileSet opens the files that probes name, each once.
type fileSet struct {
	options   *Options
	locator   *locate.Locator
	finder    *debugfile.Finder
	resolvers map[*object.File]*pointResolver
}

func newFileSet(options *Options) (*fileSet, error) {
	locator, err := locate.New(options.Scope)
	if err != nil {
		return nil, err
	}
	finder := &debugfile.Finder{Dirs: options.DebugDirs, Roots: locator.Roots(), Progress: options.Progress}
	return &fileSet{options, locator, finder, map[*object.File]*pointResolver{}}, nil
}

func (s *fileSet) close() {
	s.finder.Close()
	s.locator.Close()
}

func (s *fileSet) resolver(file *object.File) *pointResolver {
	if s.resolvers[file] == nil {
		s.resolvers[file] = newPointResolver(newTarget(binary.New(file, s.finder), s.options), s)
		s.resolvers[file].values.LoadedIn(process{s})
	}
	return s.resolvers[file]
}

// open returns the files of a probe's target.
func (s *fileSet) open(probe *spec.Probe) ([]*pointResolver, error) {
	var files []*object.File
	var err error
	if probe.InProgram() {
		files, err = s.programs(probe)
	} else if probe.Target == "" {
		files, err = s.filesWithMarker(probe.Point)
	} else {
		// A program's own name may start as perf's groups do.
		files, err = s.locator.Open(probe.Group + probe.Target)
		if probe.Group != "" && errors.Is(err, locate.ErrNotFound) {
			files, err = s.locator.Open(probe.Target)
		}
		if err != nil && probe.TargetGlob.IsGlob() {
			files, err = s.matching(probe.TargetGlob)
		} else {
			probe.TargetGlob = spec.Pattern{} // a file of that very name wins
		}
		if probe.Point.Kind == spec.Marker && errors.Is(err, locate.ErrNotFound) {
			files, err = s.indexedFiles(probe.Target, err)
		}
	}
	resolvers := make([]*pointResolver, len(files))
	for i, file := range files {
		resolvers[i] = s.resolver(file)
	}
	return resolvers, err
}

// indexedFiles finds a file with markers that is on no search path, as libjvm
// and Debian's postgres are not. If there is none, it returns notFound.
func (s *fileSet) indexedFiles(name string, notFound error) ([]*object.File, error) {
	installed, err := index.Scan(index.Options{NoCache: s.options.NoCache})
	if err != nil {
		return nil, err
	}
	installed = slices.DeleteFunc(installed, func(file index.File) bool {
		return !locate.NamesFile(name, filepath.Base(file.Path))
	})
	if len(installed) == 0 {
		return nil, notFound
	}
	return s.openIndexed(installed)
}

func (s *fileSet) openIndexed(installed []index.File) ([]*object.File, error) {
	var files []*object.File
	for _, file := range installed {
		opened, err := s.locator.OpenInstalled(file.Path)
		if err != nil {
			return nil, err
		}
		files = append(files, opened...)
	}
	return files, nil
}

// filesWithMarker looks in the traced program, and else on the whole system,
// since the program may yet load or run any file.
func (s *fileSet) filesWithMarker(point spec.Point) ([]*object.File, error) {
	fits := func(marker sdt.Marker) bool { return MarkerFits(point, marker) }
	var files []*object.File
	var seen []sdt.Marker
	for _, file := range s.locator.InUse() {
		markers := s.resolver(file).file.Markers()
		seen = append(seen, markers...)
		if slices.ContainsFunc(markers, fits) {
			files = append(files, file)
		}
	}
	if len(files) > 0 {
		return files, nil
	}
	installed, err := index.Scan(index.Options{NoCache: s.options.NoCache})
	if err != nil {
		return nil, err
	}
	installed = slices.DeleteFunc(installed, func(file index.File) bool {
		seen = append(seen, file.Markers...)
		return !slices.ContainsFunc(file.Markers, fits)
	})
	if len(installed) == 0 {
		return nil, noMarker("no file on this system has a marker "+point.String(), point, seen)
	}
	return s.openIndexed(installed)
}
