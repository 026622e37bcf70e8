// Package procfs reads what /proc says of a process's threads and code.
package procfs

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// DeletedSuffix is what the kernel adds to the path of a file that has none any more.
const DeletedSuffix = " (deleted)"

// Mapping is a stretch of memory.
type Mapping struct {
	Start, End uint64
	// Offset is the position of Start in the file.
	Offset        uint64
	Device, Inode uint64
	// Path is the file's name when it was mapped, a name such as [vdso], or empty.
	Path string
	// Deleted marks a file that has lost its name, or never had one, as a memfd.
	Deleted              bool
	Writable, Executable bool
}

// Holds reports whether an address lies in the mapping.
func (m Mapping) Holds(address uint64) bool { return m.Start <= address && address < m.End }

// MappingAt finds the mapping that holds an address.
func MappingAt(mappings []Mapping, address uint64) (Mapping, bool) {
	for _, m := range mappings {
		if m.Holds(address) {
			return m, true
		}
	}
	return Mapping{}, false
}

// FileLink is the name, within a process's folder, that leads to the mapped file.
func (m Mapping) FileLink() string { return fmt.Sprintf("/map_files/%x-%x", m.Start, m.End) }

// Processes returns the pids of our namespace.
func Processes() []int { return idsIn("/proc") }

// Threads returns the ids of a process's threads; none if it is gone.
func Threads(pid int) []int { return idsIn("/proc/" + strconv.Itoa(pid) + "/task") }

func idsIn(folder string) (ids []int) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if id, err := strconv.Atoi(entry.Name()); err == nil {
			ids = append(ids, id)
		}
	}
	return ids
}

// Code returns a process's executable mappings in address order, and the folder
// of a live thread: once the main one exits, the process's own is empty.
func Code(pid int) (mappings []Mapping, folder string, err error) {
	folder = "/proc/" + strconv.Itoa(pid)
	text, err := read(folder + "/maps")
	if len(text) == 0 {
		for _, thread := range Threads(pid) {
			folder = "/proc/" + strconv.Itoa(thread)
			if text, err = read(folder + "/maps"); len(text) > 0 {
				break
			}
		}
	}
	return parseMaps(string(text), "x"), folder, err
}

// All returns every mapping of a thread's process; none if it is gone.
func All(tid int) []Mapping {
	text, _ := read("/proc/" + strconv.Itoa(tid) + "/maps")
	return parseMaps(string(text), "")
}

func parseMaps(text, permission string) []Mapping {
	var mappings []Mapping
	for line := range strings.Lines(text) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 6)
		if len(fields) < 6 || !strings.Contains(fields[1], permission) {
			continue
		}
		path := strings.TrimLeft(fields[5], " ")
		start, end, _ := strings.Cut(fields[0], "-")
		major, minor, _ := strings.Cut(fields[3], ":")
		inode, _ := strconv.ParseUint(fields[4], 10, 64)
		mappings = append(mappings, Mapping{
			Start: hex(start), End: hex(end), Offset: hex(fields[2]),
			Device: unix.Mkdev(uint32(hex(major)), uint32(hex(minor))), Inode: inode,
			// The clone lets go of the whole text.
			Path:     strings.Clone(strings.ReplaceAll(strings.TrimSuffix(path, DeletedSuffix), `\012`, "\n")),
			Deleted:  strings.HasSuffix(path, DeletedSuffix),
			Writable: strings.Contains(fields[1], "w"), Executable: strings.Contains(fields[1], "x"),
		})
	}
	return mappings
}

func hex(digits string) uint64 {
	value, _ := strconv.ParseUint(digits, 16, 64)
	return value
}
