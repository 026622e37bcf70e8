package resolve

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"utrace/internal/binary"
	"utrace/internal/dwarf/debugfile"
	"utrace/internal/spec"
)

// maxSourceSize is far above the largest amalgamated or generated file.
const maxSourceSize = 256 << 20

// sourceText is a source file's lines, without their ends.
type sourceText struct {
	lines []string
	notes []string
}

// sourceFiles finds the source of one binary.
type sourceFiles struct {
	file *binary.File
	// dirs are those of --source.
	dirs   []string
	finder *debugfile.Finder
}

// read looks under each --source folder for ever shorter ends of path, then
// for path itself, and last asks debuginfod.
func (s sourceFiles) read(path string) (sourceText, error) {
	var places []string
	for _, dir := range s.dirs {
		for rest, more := strings.TrimPrefix(path, "/"), true; more; _, rest, more = strings.Cut(rest, "/") {
			places = append(places, filepath.Join(dir, rest))
		}
	}
	places = append(places, path)
	for _, root := range s.finder.Roots {
		places = append(places, filepath.Join(root, path))
	}
	for _, place := range places {
		if text, info, ok := readLines(place); ok {
			built, err := s.file.Descriptor().Stat()
			if err == nil && place == path && info.ModTime().After(built.ModTime()) {
				note := fmt.Sprintf("%s is newer than %s, so its lines may have moved", path, s.file.Path)
				text.notes = []string{note}
			}
			return text, nil
		}
	}
	if cached, ok := s.finder.Source(s.file.File, path); ok {
		if text, _, ok := readLines(cached); ok {
			return text, nil
		}
	}
	return sourceText{}, fmt.Errorf("cannot read the source file %s; --source DIR says where it is now", path)
}

func readLines(path string) (sourceText, os.FileInfo, bool) {
	// The path comes from the traced file, so it may name a device or a FIFO.
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return sourceText{}, nil, false
	}
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return sourceText{}, nil, false
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, min(info.Size(), maxSourceSize)))
	// C compilers end a line at any of the three.
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(string(content), "\ufeff"))
	return sourceText{lines: strings.Split(strings.TrimSuffix(text, "\n"), "\n")}, info, err == nil
}

// line counts from 1, and is "" outside the file.
func (t sourceText) line(number int) string {
	if number < 1 || number > len(t.lines) {
		return ""
	}
	return t.lines[number-1]
}

// matches also tries the line without its spaces, as a probe is easier typed so.
func (t sourceText) matches(number int, pattern spec.Pattern) bool {
	anywhere := pattern.Anywhere()
	return anywhere.Match(t.line(number)) || anywhere.Match(strings.Join(strings.Fields(t.line(number)), ""))
}

// closingLine finds a function's last brace, which in optimised code has no code.
func (t sourceText) closingLine(declared, lastCode int) int {
	const reach = 20
	opening := t.line(declared)
	brace := opening[:len(opening)-len(strings.TrimLeft(opening, " \t"))] + "}"
	for line := lastCode; line < lastCode+reach && lastCode > declared; line++ {
		if strings.HasPrefix(t.line(line), brace) {
			return line
		}
	}
	return lastCode
}
