package survey

import (
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"utrace/internal/host/inode"
	"utrace/internal/host/procfs"
	"utrace/internal/plan"
)

// file is a probed one, with what it takes to find it in a process's maps.
type file struct {
	*plan.File
	stat unix.Stat_t
	// realPath is Path without symbolic links.
	realPath  string
	onOverlay bool
	// pages has a site for each page that holds any.
	pages []*plan.Site
	// segments are those that are loaded, in order.
	segments func() []elf.ProgHeader
}

func filesOf(p *plan.Plan) (files []*file) {
	type page struct {
		file   *plan.File
		number uint64
	}
	byPlanned, seen := map[*plan.File]*file{}, map[page]bool{}
	for _, planned := range p.Files {
		f := &file{File: planned, onOverlay: inode.OnOverlay(planned.Descriptor)}
		_ = unix.Fstat(int(planned.Descriptor.Fd()), &f.stat)
		f.realPath, _ = os.Readlink(fmt.Sprint("/proc/self/fd/", planned.Descriptor.Fd()))
		f.realPath = strings.TrimSuffix(f.realPath, procfs.DeletedSuffix)
		f.segments = sync.OnceValue(f.readSegments)
		files, byPlanned[planned] = append(files, f), f
	}
	for _, event := range p.Events {
		for i := range event.Sites {
			site := &event.Sites[i]
			if at := (page{site.File, site.Offset / uint64(os.Getpagesize())}); !seen[at] {
				seen[at] = true
				byPlanned[site.File].pages = append(byPlanned[site.File].pages, site)
			}
		}
	}
	return files
}

func (f *file) readSegments() (segments []elf.ProgHeader) {
	parsed, err := elf.NewFile(f.Descriptor)
	if err != nil {
		return nil
	}
	for _, p := range parsed.Progs {
		if p.Type == elf.PT_LOAD {
			segments = append(segments, p.ProgHeader)
		}
	}
	return segments
}

func (f *file) holds(site *plan.Site) bool { return site.File == f.File }

// surelyIs is false on overlayfs and btrfs, where the maps do not say.
func (f *file) surelyIs(m procfs.Mapping) bool {
	return m.Inode == f.stat.Ino && m.Device == f.stat.Dev && !f.onOverlay
}

// mayBe leaves out the high bits of inode numbers, which overlay mounts may set.
func (f *file) mayBe(m procfs.Mapping) bool {
	return f.surelyIs(m) || uint32(m.Inode) == uint32(f.stat.Ino) && f.sharesNameWith(m)
}

func (f *file) sharesPathWith(m procfs.Mapping) bool { return m.Path == f.Path || m.Path == f.realPath }

func (f *file) sharesNameWith(m procfs.Mapping) bool {
	name := filepath.Base(m.Path)
	return name == filepath.Base(f.Path) || name == filepath.Base(f.realPath)
}

// siteAddresses has one for each page of a mapping of the file that holds sites.
func (f *file) siteAddresses(m procfs.Mapping) (addresses []uint64) {
	for _, site := range f.pages {
		if within := site.Offset - m.Offset; within < m.End-m.Start {
			addresses = append(addresses, m.Start+within)
		}
	}
	return addresses
}

// bias is what the loader added to link-time addresses, if m is of that segment.
func bias(m procfs.Mapping, segment elf.ProgHeader) uint64 {
	return m.Start - m.Offset + segment.Off - segment.Vaddr
}

// isLoadedAt reports whether m belongs to the image that a mapping of code does.
func (f *file) isLoadedAt(m, code procfs.Mapping) bool {
	segments := f.segments()
	return slices.ContainsFunc(segments, func(text elf.ProgHeader) bool {
		first, last := segments[0], segments[len(segments)-1]
		address := m.Start - bias(code, text)
		return text.Flags&elf.PF_X != 0 && address+uint64(os.Getpagesize()) > first.Vaddr &&
			address < last.Vaddr+last.Memsz
	})
}
