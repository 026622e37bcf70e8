package index

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// settleTime is the coarsest step of a file system's clock. A file younger than
// that could change again and keep its times, so the index leaves it out.
var settleTime = 2 * time.Second

type inode struct{ device, number uint64 }

// sighting is an inode that may have markers, under its best name so far.
type sighting struct {
	folder, name string
	throughLink  bool
	entry        *entry
}

// precedes picks among the names of one inode, whichever worker is first.
func (s *sighting) precedes(other *sighting) bool {
	if s.throughLink != other.throughLink {
		return other.throughLink
	}
	return filepath.Join(s.folder, s.name) < filepath.Join(other.folder, other.name)
}

// scanner shares a stack of folders between workers.
type scanner struct {
	known   contents
	settled time.Time

	mutex   sync.Mutex
	changed sync.Cond
	waiting []root
	busy    int
	seen    map[inode]*sighting
}

// scan returns the files with markers, and the next contents of the index.
func scan(roots []root, known contents) ([]File, contents) {
	s := &scanner{known: known, settled: time.Now().Add(-settleTime), waiting: roots, seen: map[inode]*sighting{}}
	s.changed.L = &s.mutex
	// Beyond this, the kernel's locks on folders and descriptors are the limit.
	const maxWorkers = 16
	workers := make([]worker, min(runtime.GOMAXPROCS(0), maxWorkers))
	var group sync.WaitGroup
	for i := range workers {
		workers[i] = worker{scanner: s, listing: make([]byte, 32<<10)}
		group.Go(workers[i].run)
	}
	group.Wait()

	next := contents{marked: map[identity]*entry{}}
	for _, w := range workers {
		next.plain = append(next.plain, w.plain...)
		for _, e := range w.marked {
			next.marked[e.identity] = e
		}
	}
	slices.Sort(next.plain)
	next.plain = slices.Compact(next.plain)
	var files []File
	for _, found := range s.seen {
		if found.entry == nil {
			continue
		}
		if path, err := canonical(filepath.Join(found.folder, found.name)); err == nil {
			files = append(files, File{path, found.entry.markers})
		}
	}
	return files, next
}

// exchange hands in the folders found below the last one, and takes the next.
func (s *scanner) exchange(found []root, wasBusy bool) (next root, ok bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.waiting = append(s.waiting, found...)
	if wasBusy {
		s.busy--
		s.changed.Broadcast()
	}
	for len(s.waiting) == 0 {
		if s.busy == 0 {
			return root{}, false
		}
		s.changed.Wait()
	}
	s.busy++
	next, s.waiting = s.waiting[len(s.waiting)-1], s.waiting[:len(s.waiting)-1]
	return next, true
}

// claim reports whether this is the first sighting of an inode.
func (s *scanner) claim(id inode, here *sighting) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	first := s.seen[id]
	if first == nil {
		s.seen[id] = here
	} else if here.precedes(first) {
		first.folder, first.name, first.throughLink = here.folder, here.name, here.throughLink
	}
	return first == nil
}

type worker struct {
	*scanner
	listing []byte
	sniffer sniffer
	plain   []identity
	marked  []*entry
}

func (w *worker) run() {
	for folder, ok := w.exchange(nil, false); ok; {
		folder, ok = w.exchange(w.readFolder(folder), true)
	}
}

// readFolder visits a folder's files and returns the folders in it.
func (w *worker) readFolder(folder root) (below []root) {
	fd, err := unix.Open(folder.path, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer unix.Close(fd)
	for {
		size, err := unix.Getdents(fd, w.listing)
		if err != nil || size == 0 {
			return below
		}
		// The offsets are those of struct linux_dirent64.
		for rest := w.listing[:size]; len(rest) > 0; rest = rest[binary.NativeEndian.Uint16(rest[16:]):] {
			kind, name := rest[18], string(rest[19:19+bytes.IndexByte(rest[19:], 0)])
			var stat unix.Stat_t
			if kind == unix.DT_UNKNOWN && unix.Fstatat(fd, name, &stat, unix.AT_SYMLINK_NOFOLLOW) == nil {
				kind = byte(stat.Mode >> 12)
			}
			if kind == unix.DT_REG || kind == unix.DT_LNK {
				w.visit(fd, folder.path, name, kind == unix.DT_LNK)
			} else if kind == unix.DT_DIR && folder.deep && name != "." && name != ".." {
				below = append(below, root{filepath.Join(folder.path, name), true})
			}
		}
	}
}

func (w *worker) visit(folderFD int, folder, name string, throughLink bool) {
	var stat unix.Stat_t
	if unix.Fstatat(folderFD, name, &stat, 0) != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG ||
		stat.Size < smallestFile {
		return
	}
	id := identify(&stat)
	if w.known.isPlain(id) {
		w.plain = append(w.plain, id)
		return
	}
	here := &sighting{folder: folder, name: name, throughLink: throughLink}
	if !w.claim(inode{stat.Dev, stat.Ino}, here) {
		return
	}
	fd, err := unix.Openat(folderFD, name, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	hasNotes, err := w.sniffer.hasNotes(fd)
	if hasNotes {
		here.entry, err = readEntry(os.NewFile(uintptr(fd), name), id, w.known.marked[id])
	} else {
		unix.Close(fd)
	}
	switch {
	case err != nil || time.Unix(stat.Ctim.Unix()).After(w.settled):
	case here.entry != nil:
		w.marked = append(w.marked, here.entry)
	default:
		w.plain = append(w.plain, id)
	}
}
