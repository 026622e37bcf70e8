package debugfile

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"utrace/internal/binary/object"
)

// Supplement returns the file into which dwz moved what debug shares with other
// programs, or nil if there is none to find.
func (f *Finder) Supplement(debug *object.File, network bool) (*object.File, error) {
	name, id := supplementLink(debug)
	if name == "" {
		return nil, nil
	}
	s := &search{finder: f, missing: MissingError{BuildID: id}}
	s.accept = func(candidate *object.File) error {
		if _, checksum := supplementLink(candidate); checksum == id {
			return nil
		}
		return sameBuild(candidate, id)
	}
	if filepath.IsAbs(name) {
		s.try(name)
	} else {
		for _, path := range pathsOf(debug) {
			s.try(filepath.Join(filepath.Dir(path), name))
		}
	}
	for _, dir := range f.Dirs {
		s.try(filepath.Join(dir, strings.TrimPrefix(name, systemDir)), filepath.Join(dir, filepath.Base(name)))
	}
	s.tryBuildID()
	s.tryCache()
	if network {
		s.tryServers()
	}
	return s.part(fmt.Sprintf("the dwz file (build-id %s) that %s needs", id, debug.Path))
}

// supplementLink reads GNU's form of the link or DWARF 5's.
func supplementLink(file *object.File) (name, id string) {
	if link := file.Stored(file.ELF.Section(".gnu_debugaltlink")); link != nil {
		text, rest, _ := bytes.Cut(link, []byte{0})
		return string(text), hex.EncodeToString(rest)
	}
	const versionAndFlag = 3
	link, _ := OpenSection(file, ".debug_sup").All()
	text, rest, _ := bytes.Cut(link[min(versionAndFlag, len(link)):], []byte{0})
	if _, n := binary.Uvarint(rest); n > 0 {
		return string(text), hex.EncodeToString(rest[n:])
	}
	return "", ""
}

// Package returns the .dwp file of a program or of its debug file, or nil.
func (f *Finder) Package(program, debug *object.File) *object.File {
	s := &search{finder: f, accept: func(candidate *object.File) error {
		if candidate.ELF.Section(".debug_cu_index") == nil {
			return errors.New("not a DWARF package")
		}
		return nil
	}}
	for _, dir := range f.Dirs {
		s.try(filepath.Join(dir, filepath.Base(program.Path)+".dwp"))
	}
	for _, path := range pathsOf(program) {
		s.try(path+".dwp", filepath.Join(systemDir, path+".dwp"))
	}
	s.try(debug.Path + ".dwp")
	return s.found
}

// Split returns the .dwo file that a unit compiled in dir names. Only the
// caller can tell whether a candidate belongs to the build.
func (f *Finder) Split(program *object.File, dir, name string, accept func(*object.File) error) (*object.File, error) {
	s := &search{finder: f, accept: accept}
	if filepath.IsAbs(name) {
		dir = ""
	}
	s.try(filepath.Join(dir, name))
	dirs := f.Dirs
	for _, path := range pathsOf(program) {
		dirs = append(dirs[:len(dirs):len(dirs)], filepath.Dir(path))
	}
	for _, dir := range dirs {
		if !filepath.IsAbs(name) {
			s.try(filepath.Join(dir, name))
		}
		s.try(filepath.Join(dir, filepath.Base(name)))
	}
	return s.part(fmt.Sprintf("the split debug info of %s, in a .dwp file or %s", program.Path, filepath.Base(name)))
}

func (s *search) part(what string) (*object.File, error) {
	if s.found == nil {
		return nil, fmt.Errorf("cannot find %s; looked in:\n  %s", what, strings.Join(s.missing.Places, "\n  "))
	}
	return s.found, nil
}
