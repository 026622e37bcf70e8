package gotable

import (
	"debug/buildinfo"
	"debug/elf"
	"fmt"
	"go/version"
	"slices"

	"utrace/internal/binary/cursor"
	"utrace/internal/binary/object"
)

// The releases of Go that are tested. Older ones pass arguments, and find the
// running goroutine, in other ways.
const (
	OldestRelease = "go1.18"
	NewestRelease = "go1.27"
)

// Load returns nil and no error if the file has no Go code. The error says why
// Go code cannot be read; such a file must not be taken for C.
func Load(file *object.File) (*Table, error) {
	if !holdsGo(file) {
		return nil, nil
	}
	release := ""
	if info, err := buildinfo.Read(file.Descriptor()); err == nil {
		release = version.Lang(info.GoVersion)
	}
	if release != "" && version.Compare(release, OldestRelease) < 0 {
		return nil, fmt.Errorf("it was built with %s, and utrace needs %s or later", release, OldestRelease)
	}
	if t := findModule(NewImage(file)); t != nil {
		t.release = release
		return t, nil
	}
	if release == "" {
		return nil, fmt.Errorf("its Go function table is damaged, or not that of %s to %s", OldestRelease, NewestRelease)
	}
	return nil, fmt.Errorf("it was built with %s, and its function table is not laid out as in %s to %s",
		release, OldestRelease, NewestRelease)
}

// UntestedRelease returns the program's release if that is after NewestRelease, else "".
func (t *Table) UntestedRelease() string {
	if version.Compare(t.release, NewestRelease) > 0 {
		return t.release
	}
	return ""
}

func holdsGo(file *object.File) bool {
	if len(file.ELF.Sections) > 0 {
		return slices.ContainsFunc(file.ELF.Sections, isGoSection)
	}
	return slices.ContainsFunc(file.ELF.Progs, func(segment *elf.Prog) bool {
		return segment.Type == elf.PT_NOTE && hasGoNote(file.Slice(segment.Off, segment.Filesz))
	})
}

func isGoSection(section *elf.Section) bool {
	names := []string{".go.buildinfo", ".gopclntab", ".data.rel.ro.gopclntab", ".note.go.buildid"}
	return slices.Contains(names, section.Name)
}

func hasGoNote(notes []byte) bool {
	padded := func(size uint32) uint64 { return (uint64(size) + 3) &^ 3 }
	for c := cursor.At(notes, 0); c.More(); {
		nameSize, contentSize, _ := c.U32(), c.U32(), c.U32()
		if string(c.Bytes(padded(nameSize))) == "Go\x00\x00" {
			return true
		}
		c.Skip(padded(contentSize))
	}
	return false
}
