package locate

import (
	"debug/elf"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"utrace/internal/binary/object"
)

// SearchedBefore returns the files in which the loader seeks a name before it
// comes to library, for the command or for any traced process that maps it.
func (l *Locator) SearchedBefore(library *object.File) (earlier []*object.File) {
	if program := l.program(); program != nil && program != library {
		order := append([]*object.File{program}, l.Libraries(program)...)
		if i := slices.Index(order, library); i >= 0 {
			earlier = order[:i]
		}
	}
	// Workers of one server differ in nothing that matters here.
	seen := map[identity]bool{}
	for _, p := range l.processes {
		programs := p.mappingsAt(p.executable())
		if len(programs) == 0 || seen[programs[0].identity] {
			continue
		}
		seen[programs[0].identity] = true
		if program, err := l.openMapping(p, programs[0]); err == nil && program != library {
			earlier = appendNew(earlier, l.loadedBefore(p, program, library)...)
		}
	}
	return earlier
}

// loadedBefore retraces the loader's order among the files that a process maps.
func (l *Locator) loadedBefore(p *process, program, library *object.File) []*object.File {
	order := []*object.File{program}
	names := append(p.preloaded(), program.DynamicStrings(elf.DT_NEEDED)...)
	for ; len(names) > 0; names = names[1:] {
		// A name is mostly a link to a file whose own name goes on with a version.
		found := append(p.mappingsOf(names[0]), p.mappingsOf(filepath.Base(names[0]))...)
		if len(found) == 0 {
			continue
		}
		file, err := l.openMapping(p, found[0])
		switch {
		case err != nil || slices.Contains(order, file):
		case file == library:
			return order
		default:
			order, names = append(order, file), append(names, file.DynamicStrings(elf.DT_NEEDED)...)
		}
	}
	return nil
}

func (p *process) preloaded() []string {
	environment, _ := os.ReadFile(p.folder + "/environ")
	_, value, _ := strings.Cut("\x00"+string(environment), "\x00LD_PRELOAD=")
	value, _, _ = strings.Cut(value, "\x00")
	return preloads(value, p.root())
}

// preloads lists the libraries of LD_PRELOAD, and of the system at root.
func preloads(variable, root string) []string {
	listed, _ := os.ReadFile(root + "/etc/ld.so.preload")
	return strings.FieldsFunc(variable+" "+string(listed),
		func(r rune) bool { return strings.ContainsRune(" :\t\n", r) })
}
