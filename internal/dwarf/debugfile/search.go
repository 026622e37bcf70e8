package debugfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"utrace/internal/binary/object"
)

// search tries places until one holds an acceptable file, and remembers the rest.
type search struct {
	finder  *Finder
	accept  func(*object.File) error
	found   *object.File
	mini    *object.File // the unpacked MiniDebugInfo
	missing MissingError
	tried   map[string]bool
	asked   bool // the servers
	// refusals are the places that are servers, if none of them had the file.
	refusals []string
}

func (s *search) result() (*object.File, error) {
	if s.found == nil {
		return nil, &s.missing
	}
	return s.found, nil
}

func (s *search) tryBuildID() {
	id := s.missing.BuildID
	if len(id) <= 2 {
		return
	}
	for _, dir := range s.finder.debugDirs() {
		s.try(filepath.Join(dir, ".build-id", id[:2], id[2:]+".debug"))
	}
}

// try looks for each path here and in every other root.
func (s *search) try(paths ...string) {
	for _, path := range paths {
		s.tryIn("", path)
		for _, root := range s.finder.Roots {
			s.tryIn(root, path)
		}
	}
}

func (s *search) tryIn(root, path string) {
	place := filepath.Join(root, path)
	if s.found != nil || s.tried[place] {
		return
	}
	if s.tried == nil {
		s.tried = map[string]bool{}
	}
	s.tried[place] = true
	file, err := openIn(root, path)
	s.consider(place, file, err)
}

func (s *search) consider(place string, file *object.File, err error) {
	if err == nil {
		if err = s.accept(file); err == nil {
			s.found = file
			s.finder.opened = append(s.finder.opened, file)
			return
		}
		file.Close()
	}
	if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, unix.ENOTDIR) {
		place = fmt.Sprintf("%s (%v)", place, err)
	}
	s.missing.Places = append(s.missing.Places, place)
}

// openIn resolves absolute symbolic links against root, as its processes do.
func openIn(root, path string) (*object.File, error) {
	if root == "" {
		return object.Open(path)
	}
	dir, err := unix.Open(root, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = unix.Close(dir) }()
	how := unix.OpenHow{Flags: unix.O_RDONLY | unix.O_NONBLOCK | unix.O_CLOEXEC, Resolve: unix.RESOLVE_IN_ROOT}
	descriptor, err := unix.Openat2(dir, path, &how)
	if err != nil {
		return nil, err
	}
	return object.FromDescriptor(os.NewFile(uintptr(descriptor), path), path)
}
