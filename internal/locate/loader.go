package locate

import (
	"debug/elf"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"utrace/internal/isa"
	"utrace/internal/object"
)

// dependent is a file whose needs the loader would satisfy.
type dependent struct {
	file *object.File
	// inherited is the DT_RPATH of the files that led to this one.
	inherited []string
}

// Libraries returns what the loader would load for file, in its order.
func (l *Locator) Libraries(file *object.File) []*object.File {
	var libraries []*object.File
	for _, files := range l.dependencies(file) {
		libraries = appendNew(libraries, files...)
	}
	return libraries
}

func (l *Locator) neededNamed(program *object.File, name string) []*object.File {
	if program == nil {
		return nil
	}
	for needed, files := range l.dependencies(program) {
		if NamesFile(name, filepath.Base(needed)) {
			return files
		}
	}
	return nil
}

// dependencies yields each needed name with its files, breadth first.
func (l *Locator) dependencies(program *object.File) iter.Seq2[string, []*object.File] {
	return func(yield func(string, []*object.File) bool) {
		seen := map[string]bool{}
		names := strings.FieldsFunc(os.Getenv("LD_PRELOAD"), func(r rune) bool { return r == ' ' || r == ':' })
		if interpreter := program.Interpreter(); interpreter != "" {
			names = append(names, program.DynamicStrings(elf.DT_NEEDED)...)
			names = append(names, interpreter)
		} else {
			names = program.DynamicStrings(elf.DT_NEEDED)
		}
		for queue := []dependent{{file: program}}; len(queue) > 0; queue = queue[1:] {
			if queue[0].file != program {
				names = queue[0].file.DynamicStrings(elf.DT_NEEDED)
			}
			folders, rpath := queue[0].searchPath()
			for _, name := range names {
				if seen[name] {
					continue
				}
				seen[name] = true
				files := l.resolveNeeded(expand(name, queue[0].file), folders)
				if len(files) == 0 {
					continue
				}
				if !yield(name, files) {
					return
				}
				queue = append(queue, dependent{files[0], rpath})
			}
		}
	}
}

// searchPath returns the folders that come before the system's, and the
// DT_RPATH that the file hands on.
func (d dependent) searchPath() (folders, rpath []string) {
	listed := func(lists ...string) []string {
		return filepath.SplitList(expand(strings.Join(lists, ":"), d.file))
	}
	fromEnvironment := listed(os.Getenv("LD_LIBRARY_PATH"))
	if runpath := d.file.DynamicStrings(elf.DT_RUNPATH); len(runpath) > 0 {
		return slices.Concat(fromEnvironment, listed(runpath...)), d.inherited
	}
	rpath = slices.Concat(listed(d.file.DynamicStrings(elf.DT_RPATH)...), d.inherited)
	return slices.Concat(rpath, fromEnvironment), rpath
}

func expand(text string, file *object.File) string {
	if !strings.Contains(text, "$") {
		return text
	}
	return os.Expand(text, func(token string) string {
		switch token {
		case "ORIGIN":
			return filepath.Dir(realPath(file.Path))
		case "PLATFORM":
			return platform()
		case "LIB":
			return "lib/" + platform() + "-linux-gnu"
		}
		return "$" + token
	})
}

func platform() string {
	if isa.Host == elf.EM_AARCH64 {
		return "aarch64"
	}
	return "x86_64"
}

// SystemFolders are where loaders look last.
func SystemFolders() []string {
	triplet := platform() + "-linux-gnu"
	return []string{"/lib/" + triplet, "/usr/lib/" + triplet, "/lib64", "/usr/lib64", "/lib", "/usr/lib", "/usr/local/lib"}
}

func (l *Locator) resolveNeeded(name string, folders []string) []*object.File {
	if strings.Contains(name, "/") {
		return l.usable(name)
	}
	return l.search(folders, func(base string) bool { return base == name }, func(string) []string { return []string{name} })
}

// installedNamed finds a library that the program, which may be nil, could dlopen.
func (l *Locator) installedNamed(program *object.File, name string) []*object.File {
	folders := filepath.SplitList(os.Getenv("LD_LIBRARY_PATH"))
	if program != nil {
		folders, _ = dependent{file: program}.searchPath()
	}
	wanted := func(base string) bool { return NamesFile(name, base) }
	return l.search(folders, wanted, func(folder string) []string {
		entries, _ := os.ReadDir(filepath.Clean(folder)) // the loader too passes over what it cannot read
		var bases []string
		for _, entry := range entries {
			if wanted(entry.Name()) {
				bases = append(bases, entry.Name())
			}
		}
		return bases
	})
}

// search tries folders, the loader's cache and the system's folders in turn.
func (l *Locator) search(folders []string, wanted func(base string) bool, basesIn func(folder string) []string) []*object.File {
	inFirst := func(folders []string) []*object.File {
		for _, folder := range folders {
			var files []*object.File
			for _, base := range basesIn(folder) {
				files = appendNew(files, l.usable(variants(folder, base)...)...)
			}
			if len(files) > 0 {
				return files
			}
		}
		return nil
	}
	if files := inFirst(folders); len(files) > 0 {
		return files
	}
	if l.cache == nil {
		l.cache = readLoaderCache()
	}
	if files := l.usable(l.cache.paths(wanted)...); len(files) > 0 {
		return files
	}
	return inFirst(SystemFolders())
}

// variants adds the builds for newer processors, one of which the loader prefers.
func variants(folder, base string) []string {
	paths := []string{filepath.Join(folder, base)}
	levels, _ := os.ReadDir(filepath.Join(folder, "glibc-hwcaps"))
	for _, level := range levels {
		paths = append(paths, filepath.Join(folder, "glibc-hwcaps", level.Name(), base))
	}
	return paths
}
