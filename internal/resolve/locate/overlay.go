package locate

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"utrace/internal/binary/object"
	"utrace/internal/host/inode"
	"utrace/internal/host/procfs"
)

// When overlayfs copies a file up, as for a chmod, a process that had it mapped
// goes on running the lower one, while every path, /proc's links included, leads
// to the copy. Nothing says which of the two a process has. So both are probed:
// a hit happens in only one.

// original returns the lower file that the overlay's file was copied from, or
// nil. If there is one that is out of reach, the run finds its probes missing.
func (l *Locator) original(p *process, m mapping, overlaid *os.File) *object.File {
	var copied unix.Statx_t
	const wanted = unix.STATX_BASIC_STATS | unix.STATX_MNT_ID
	if !inode.OnOverlay(overlaid) || unix.Statx(int(overlaid.Fd()), "", unix.AT_EMPTY_PATH, wanted, &copied) != nil {
		return nil
	}
	// A process in a chroot does not see the mount that it is in.
	paths := slices.Concat(
		p.lowerPaths(procfs.Mounts(p.folder), copied.Mnt_id, p.innerPath(m.path)),
		p.lowerPaths(procfs.Mounts("/proc/self"), copied.Mnt_id, m.path))
	for _, path := range paths {
		var lower unix.Statx_t
		if unix.Statx(unix.AT_FDCWD, path, 0, unix.STATX_BASIC_STATS, &lower) != nil ||
			lower.Mode&unix.S_IFMT != unix.S_IFREG {
			continue
		}
		// A copy mostly keeps the inode number, to which xino adds high bits.
		if uint32(lower.Ino) != uint32(m.inode) && (lower.Size != copied.Size || lower.Mtime != copied.Mtime) {
			continue
		}
		if descriptor, err := os.OpenFile(path, openFlags, 0); err == nil {
			file, _ := l.adopt(descriptor, m.path)
			return file
		}
	}
	return nil
}

// lowerPaths are where the file at path may lie in the layers of a mount, from the top down.
func (p *process) lowerPaths(mounts []procfs.Mount, id uint64, path string) (paths []string) {
	i := slices.IndexFunc(mounts, func(mount procfs.Mount) bool { return mount.ID == id })
	if i < 0 {
		return nil
	}
	mount := mounts[i]
	below, err := filepath.Rel(mount.Point, path)
	if err != nil {
		return nil
	}
	// The layers are spelled as whoever mounted them did, in a namespace and a
	// working folder that are not on record.
	var layers []string
	folders := []string{filepath.Dir(mount.Point)}
	for _, option := range mount.Options {
		switch name, value, _ := strings.Cut(option, "="); name {
		case "lowerdir":
			layers = strings.Split(value, ":")
		case "lowerdir+":
			layers = append(layers, value)
		case "upperdir":
			folders = append(folders, filepath.Dir(filepath.Dir(value)))
		}
	}
	for _, layer := range layers {
		spellings := []string{layer}
		if !filepath.IsAbs(layer) {
			spellings = nil
			for _, folder := range folders {
				spellings = append(spellings, filepath.Join(folder, layer))
			}
		}
		for _, spelling := range spellings {
			for _, root := range []string{"", p.root(), initRoot} {
				paths = append(paths, filepath.Join(root, spelling, mount.Root, below))
			}
		}
	}
	return paths
}
