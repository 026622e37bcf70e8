package locate

import (
	"debug/elf"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"utrace/internal/binary/isa"
	"utrace/internal/binary/object"
)

// dependent is a file whose needs the loader would satisfy.
type dependent struct {
	file *object.File
	// inherited is the DT_RPATH of the files that led to this one.
	inherited []string
}

// need is a library that a file asks for, and where the loader would look first.
type need struct {
	name           string
	folders, rpath []string
	// musl is the program's loader, if that is musl's.
	musl string
}

// Libraries returns what the loader would load for file, in its order.
func (l *Locator) Libraries(file *object.File) []*object.File {
	var libraries []*object.File
	for n := range l.needs(file) {
		libraries = appendNew(libraries, l.resolve(n)...)
	}
	return libraries
}

func (l *Locator) neededNamed(program *object.File, name string) []*object.File {
	if program == nil {
		return nil
	}
	for n := range l.needs(program) {
		if !namesLoaded(name, filepath.Base(n.name)) {
			continue
		}
		if files := l.resolve(n); len(files) > 0 {
			return files
		}
	}
	return nil
}

// needs yields them breadth first, and opens a library only to go below it.
func (l *Locator) needs(program *object.File) iter.Seq[need] {
	return func(yield func(need) bool) {
		var queue []need
		seen, musl := map[string]bool{}, muslLoader(program)
		add := func(d dependent, names []string) bool {
			folders, rpath := d.searchPath()
			for _, name := range names {
				name = expand(name, d.file)
				if !seen[name] {
					seen[name], queue = true, append(queue, need{name, folders, rpath, musl})
					if !yield(queue[len(queue)-1]) {
						return false
					}
				}
			}
			return true
		}
		names := program.DynamicStrings(elf.DT_NEEDED)
		if interpreter := program.Interpreter(); interpreter != "" {
			names = slices.Concat(preloads(os.Getenv("LD_PRELOAD"), ""), names, []string{interpreter})
		}
		for more := add(dependent{file: program}, names); more && len(queue) > 0; queue = queue[1:] {
			if files := l.resolve(queue[0]); len(files) > 0 {
				more = add(dependent{files[0], queue[0].rpath}, files[0].DynamicStrings(elf.DT_NEEDED))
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
	return []string{"/lib/" + triplet, "/usr/lib/" + triplet, "/lib64", "/usr/lib64", "/lib", "/usr/lib",
		"/usr/local/lib"}
}

func (l *Locator) resolve(n need) []*object.File {
	if strings.Contains(n.name, "/") {
		return l.usable(n.name)
	}
	if n.musl != "" && muslProvides(n.name) {
		return l.usable(n.musl)
	}
	wanted := func(base string) bool { return base == n.name }
	return l.search(n.musl, n.folders, wanted, func(string) []string { return []string{n.name} })
}

// installedNamed finds a library that the program, which may be nil, could dlopen.
func (l *Locator) installedNamed(program *object.File, name string) []*object.File {
	folders := filepath.SplitList(os.Getenv("LD_LIBRARY_PATH"))
	if program != nil {
		folders, _ = dependent{file: program}.searchPath()
	}
	wanted := func(base string) bool { return NamesFile(name, base) }
	return l.search(muslLoader(program), folders, wanted, func(folder string) []string {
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

// search tries folders, the loader's cache and the system's folders in turn;
// or, if musl is the path of that loader, the folders that it has in their place.
func (l *Locator) search(
	musl string, folders []string, wanted func(base string) bool, basesIn func(folder string) []string,
) []*object.File {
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
	if musl != "" {
		return inFirst(muslFolders(musl))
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
