package follow

import (
	"cmp"
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"utrace/internal/binary/object"
	"utrace/internal/host/procfs"
	"utrace/internal/plan"
)

// file is a probed file.
type file struct {
	*plan.File
	inode uint64
	// sites are sorted by offset, and kind is read from the file. Most runs need
	// neither.
	sites func() []site
	kind  func() fileKind
}

// site is a plan's site, with the number of its event.
type site struct {
	*plan.Site
	event int
}

// fileKind says how a file's code gets into a process.
type fileKind struct {
	// isProgram is set if only exec loads it.
	isProgram bool
	// names are those under which the loader may be asked for it.
	names    []string
	segments []elf.ProgHeader
}

func filesOf(p *plan.Plan) (files []*file) {
	for _, planned := range p.Files {
		f := &file{File: planned, inode: planned.Opened.Sys().(*syscall.Stat_t).Ino}
		f.sites = sync.OnceValue(func() []site { return sitesIn(p, planned) })
		f.kind = sync.OnceValue(f.readKind)
		files = append(files, f)
	}
	return files
}

func sitesIn(p *plan.Plan, file *plan.File) (sites []site) {
	for number, event := range p.Events {
		for i := range event.Sites {
			if event.Sites[i].File == file {
				sites = append(sites, site{&event.Sites[i], number})
			}
		}
	}
	slices.SortFunc(sites, func(a, b site) int { return cmp.Compare(a.Offset, b.Offset) })
	return sites
}

// read does nothing with a file that cannot be read any more.
func (f *file) read(use func(*object.File)) {
	readObject(fmt.Sprint("/proc/self/fd/", f.Descriptor.Fd()), use)
}

func readObject(path string, use func(*object.File)) {
	opened, err := object.Open(path)
	if err != nil {
		return
	}
	defer opened.Close()
	_ = object.Reading(func() error {
		use(opened)
		return nil
	})
}

func (f *file) readKind() (kind fileKind) {
	f.read(func(opened *object.File) {
		kind.isProgram = opened.IsProgram()
		kind.names = append(opened.DynamicStrings(elf.DT_SONAME), filepath.Base(f.Path))
		for _, segment := range opened.ELF.Progs {
			if segment.Type == elf.PT_LOAD {
				kind.segments = append(kind.segments, segment.ProgHeader)
			}
		}
	})
	return kind
}

// mayBe errs towards yes: an overlay gives one file several devices and inodes.
func (f *file) mayBe(other os.FileInfo) bool {
	return other.Size() == f.Opened.Size() &&
		(other.Sys().(*syscall.Stat_t).Ino == f.inode || other.ModTime().Equal(f.Opened.ModTime()))
}

func (f *file) isCodeOf(m procfs.Mapping) bool { return m.Executable && m.Inode == f.inode }

func (f *file) runsIn(mappings []procfs.Mapping) bool {
	return slices.ContainsFunc(mappings, f.isCodeOf)
}

// isNamedIn reports whether any of the words holds a name of a library, whatever its version.
func (f *file) isNamedIn(words []string) bool {
	for _, name := range f.kind().names {
		if stem, _, found := strings.Cut(name, ".so"); found {
			name = stem + ".so"
		}
		if slices.ContainsFunc(words, func(word string) bool { return strings.Contains(word, name) }) {
			return true
		}
	}
	return false
}

// isAmong reports whether any of the words may be a path of the file, or of a
// folder above it other than the root. It goes by the text alone: to look up a
// path could wait for a process that is held.
func (f *file) isAmong(words []string, workingFolder string) bool {
	return slices.ContainsFunc(words, func(word string) bool {
		folder := filepath.Clean(word)
		if !filepath.IsAbs(word) {
			folder = filepath.Join(workingFolder, word)
		}
		return filepath.Base(word) == filepath.Base(f.Path) || word != "" && strings.HasPrefix(f.Path, folder+"/")
	})
}

// isPluginOfLibc reports whether libc may load a library for any program.
func (f *file) isPluginOfLibc() bool {
	return strings.Contains(f.Path, "/gconv/") || slices.ContainsFunc(f.kind().names, func(name string) bool {
		return strings.HasPrefix(name, "libnss_") || strings.HasPrefix(name, "libgcc_s.")
	})
}

// LibrariesIn says of each probed library whether a process has loaded it.
func LibrariesIn(p *plan.Plan, pid int) map[*plan.File]bool {
	code, _, _ := procfs.Code(pid)
	isLoaded := map[*plan.File]bool{}
	for _, file := range filesOf(p) {
		if !file.kind().isProgram {
			isLoaded[file.File] = file.runsIn(code)
		}
	}
	return isLoaded
}
