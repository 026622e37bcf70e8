package process

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Cgroup is a control group of the unified hierarchy.
type Cgroup struct {
	Path string
	ID   uint64
}

// FindCgroup takes a folder, or a path as /proc/PID/cgroup prints it.
func FindCgroup(name string) (*Cgroup, error) {
	for _, root := range []string{"", "/sys/fs/cgroup", "/sys/fs/cgroup/unified"} {
		path := filepath.Join(root, name)
		var system unix.Statfs_t
		var folder unix.Stat_t
		if unix.Statfs(path, &system) != nil || unix.Stat(path, &folder) != nil || folder.Mode&unix.S_IFMT != unix.S_IFDIR {
			continue
		}
		if system.Type == unix.CGROUP2_SUPER_MAGIC {
			return &Cgroup{Path: path, ID: folder.Ino}, nil
		}
		if system.Type == unix.CGROUP_SUPER_MAGIC && root == "" {
			return nil, fmt.Errorf("--cgroup: %s is of cgroup v1; name a group of the unified (v2) hierarchy", name)
		}
	}
	return nil, fmt.Errorf("--cgroup: %s is no folder of the unified (v2) hierarchy", name)
}

// Processes lists those in the group and below it.
func (c *Cgroup) Processes() (pids []int) {
	_ = filepath.WalkDir(c.Path, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == "cgroup.procs" {
			text, _ := os.ReadFile(path)
			for _, word := range strings.Fields(string(text)) {
				// A process outside our pid namespace is listed as 0.
				if pid, _ := strconv.Atoi(word); pid > 0 {
					pids = append(pids, pid)
				}
			}
		}
		return nil
	})
	return pids
}
