package index

import (
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"utrace/internal/host/safefile"
)

// maxIndexSize is enough for thirty million files.
const maxIndexSize = 256 << 20

// store is the index's file. The index is only a saving, so every failure here
// is silent, and the zero store holds nothing.
type store struct {
	folder *os.Root
	name   string
}

func openStore(name string) store {
	folder, _ := safefile.CacheFolder()
	return store{folder, name}
}

func (s store) close() {
	if s.folder != nil {
		s.folder.Close()
	}
}

func (s store) load() contents {
	if s.folder == nil {
		return contents{}
	}
	file, err := s.folder.OpenFile(s.name, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return contents{}
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || info.Size() > maxIndexSize || !safefile.IsPrivate(file) {
		return contents{}
	}
	data := make([]byte, info.Size())
	if _, err := io.ReadFull(file, data); err != nil {
		return contents{}
	}
	return decode(data)
}

// save replaces the file atomically. It does not sync: the checksum catches
// what a crash leaves.
func (s store) save(c contents) {
	if s.folder == nil {
		return
	}
	temporary := fmt.Sprintf("%s.%d", s.name, os.Getpid())
	if s.folder.WriteFile(temporary, c.encode(), 0o600) != nil || s.folder.Rename(temporary, s.name) != nil {
		_ = s.folder.Remove(temporary)
	}
}
