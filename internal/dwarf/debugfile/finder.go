// Package debugfile finds the files that hold a program's debug info, and
// inflates their sections on demand.
package debugfile

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"utrace/internal/binary/object"
)

const systemDir = "/usr/lib/debug"

// Finder looks for debug files and keeps them open until Close. Its zero value
// searches the system's places. It is not safe for concurrent use.
type Finder struct {
	// Dirs are searched before /usr/lib/debug.
	Dirs []string
	// Roots are other file systems to search, such as /proc/PID/root.
	Roots []string
	// Progress, if set, is a terminal on which downloads draw a bar.
	Progress io.Writer

	searches map[*object.File]*search
	opened   []*object.File
	unnamed  []*os.File
}

// Close closes every file that the Finder opened.
func (f *Finder) Close() {
	for _, file := range f.opened {
		file.Close()
	}
	for _, file := range f.unnamed {
		_ = file.Close()
	}
	f.opened, f.unnamed, f.searches = nil, nil, nil
}

// MissingError says that a file has no debug info, and where it was sought.
type MissingError struct {
	Path, BuildID string
	// Places are paths and URLs, each with the reason if it was refused.
	Places []string
}

func (e *MissingError) Error() string {
	identity := "no build-id"
	if e.BuildID != "" {
		identity = "build-id " + e.BuildID
	}
	text := fmt.Sprintf("no debug info for %s (%s)", e.Path, identity)
	if len(e.Places) > 0 {
		text += "; looked in:\n  " + strings.Join(e.Places, "\n  ")
	}
	return text + "\nBuild with -g, install the debug package, or use --debug-dir or DEBUGINFOD_URLS"
}

// HasDWARF reports whether the file itself holds debug info.
func HasDWARF(file *object.File) bool { return len(file.Stored(header(file, ".debug_info"))) > 0 }

// CheckTarget explains the mistake if file holds debug info in place of code.
func CheckTarget(file *object.File) error {
	text := file.ELF.Section(".text")
	split := file.ELF.Section(".debug_info.dwo") != nil
	if split || text != nil && text.Type == elf.SHT_NOBITS || text == nil && HasDWARF(file) {
		return fmt.Errorf("%s holds only debug info, no code: name the program or library that it describes, "+
			"and if need be add --debug-dir %s", file.Path, filepath.Dir(file.Path))
	}
	return nil
}

// Local returns the file that holds file's DWARF, which may be file itself.
// It never uses the network. Its error is a *MissingError.
func (f *Finder) Local(file *object.File) (*object.File, error) {
	return f.searchFor(file).result()
}

// Find is Local, followed by the debuginfod servers.
func (f *Finder) Find(file *object.File) (*object.File, error) {
	s := f.searchFor(file)
	s.tryServers()
	return s.result()
}

func (f *Finder) searchFor(file *object.File) *search {
	if s := f.searches[file]; s != nil {
		return s
	}
	s := &search{finder: f, missing: MissingError{Path: file.Path, BuildID: file.BuildID()}}
	if f.searches == nil {
		f.searches = map[*object.File]*search{}
	}
	f.searches[file] = s
	if HasDWARF(file) {
		s.found = file
		return s
	}
	name, checksum := debugLink(file)
	s.accept = func(candidate *object.File) error {
		switch {
		case s.missing.BuildID != "":
			if err := sameBuild(candidate, s.missing.BuildID); err != nil {
				return err
			}
		case checksumOf(candidate) != checksum:
			return errors.New("from another build: its checksum differs")
		}
		if !HasDWARF(candidate) {
			return errors.New("holds no DWARF")
		}
		return sameCode(file, candidate)
	}
	s.tryBuildID()
	s.try(f.linkedPaths(file, name)...)
	s.tryCache()
	return s
}

// linkedPaths lists the places for the file that a .gnu_debuglink names.
func (f *Finder) linkedPaths(file *object.File, name string) []string {
	var paths []string
	if name == "" {
		if file.BuildID() == "" {
			return nil // nothing could show that a file belongs to this build
		}
		for _, dir := range f.Dirs {
			paths = append(paths, filepath.Join(dir, filepath.Base(file.Path)+".debug"))
		}
		return paths
	}
	for _, dir := range f.Dirs {
		paths = append(paths, filepath.Join(dir, name))
	}
	for _, path := range pathsOf(file) {
		home := filepath.Dir(path)
		if name != filepath.Base(path) {
			paths = append(paths, filepath.Join(home, name))
		}
		paths = append(paths, filepath.Join(home, ".debug", name))
		for _, dir := range f.debugDirs() {
			paths = append(paths, filepath.Join(dir, home, name))
		}
	}
	return paths
}

func (f *Finder) debugDirs() []string { return append(slices.Clip(f.Dirs), systemDir) }

// pathsOf returns the file's path as given and with symbolic links resolved.
func pathsOf(file *object.File) []string {
	given, err := filepath.Abs(file.Path)
	if err != nil {
		given = file.Path
	}
	resolved, err := os.Readlink(fmt.Sprintf("/proc/self/fd/%d", file.Descriptor().Fd()))
	if err != nil {
		return []string{given}
	}
	return slices.Compact([]string{given, strings.TrimSuffix(resolved, " (deleted)")})
}

func debugLink(file *object.File) (name string, checksum uint32) {
	data := file.Stored(file.ELF.Section(".gnu_debuglink"))
	text, rest, _ := bytes.Cut(data, []byte{0})
	if len(rest) < 4 {
		return "", 0
	}
	return filepath.Base(string(text)), binary.LittleEndian.Uint32(rest[len(rest)-4:])
}

func checksumOf(file *object.File) uint32 {
	info, err := file.Descriptor().Stat()
	if err != nil {
		return 0
	}
	return crc32.ChecksumIEEE(file.Slice(0, uint64(info.Size())))
}

// sameCode catches a debug file that was linked to the wrong program, or that
// shares a fixed build-id with it. Stripping keeps the headers of all sections.
func sameCode(program, candidate *object.File) error {
	ours, theirs := program.ELF.Section(".text"), candidate.ELF.Section(".text")
	if ours != nil && theirs != nil && (ours.Addr != theirs.Addr || ours.Size != theirs.Size) {
		return fmt.Errorf("from another build: it describes %d bytes of code at %#x, and the program has %d at %#x",
			theirs.Size, theirs.Addr, ours.Size, ours.Addr)
	}
	return nil
}

func sameBuild(candidate *object.File, buildID string) error {
	switch other := candidate.BuildID(); other {
	case buildID:
		return nil
	case "":
		return errors.New("from another build: it has no build-id")
	default:
		return fmt.Errorf("from another build: its build-id is %s", other)
	}
}
