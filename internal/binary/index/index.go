// Package index finds the files on this system that have SDT markers.
//
// Every scan stats every file, so that its answer never depends on the cache.
// The cache only saves opening the files that have not changed.
package index

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"utrace/internal/binary/sdt"
)

// File is an executable or a library of this machine's architecture.
type File struct {
	Path    string
	Markers []sdt.Marker
}

// Options say where to look.
type Options struct {
	// Folders are searched, with all below them, in place of the system's.
	Folders []string
	// NoCache neither reads nor writes the index.
	NoCache bool
}

// Scan returns the files that have markers, by path. It passes over files that
// it cannot read.
func Scan(options Options) ([]File, error) {
	// Each has its own index, so that one does not evict the other.
	roots, indexName := systemRoots, "markers"
	if len(options.Folders) > 0 {
		roots, indexName = func() []root { return rootsOf(options.Folders, nil) }, "markers-scanned"
	}
	for _, folder := range options.Folders {
		if _, err := os.ReadDir(folder); err != nil {
			return nil, fmt.Errorf("cannot scan %s: %w", folder, errors.Unwrap(err))
		}
	}
	var store store
	if !options.NoCache {
		store = openStore(indexName)
		defer store.close()
	}
	before := store.load()
	files, after := scan(roots(), before)
	if !after.sameFiles(before) {
		store.save(after)
	}
	slices.SortFunc(files, func(a, b File) int { return cmp.Compare(a.Path, b.Path) })
	return files, nil
}

// root is a folder to scan; a deep one with all below it.
type root struct {
	path string
	deep bool
}

// SystemFolders returns the folders that Scan searches by default: some with all
// below them, and others, such as those in PATH, alone.
func SystemFolders() (deep, flat []string) {
	deep, _ = filepath.Glob("/usr/lib*")
	deep = append(deep, "/lib", "/lib64", "/opt")
	flat = slices.Concat(filepath.SplitList(os.Getenv("PATH")), filepath.SplitList(os.Getenv("LD_LIBRARY_PATH")),
		loaderFolders())
	return deep, slices.DeleteFunc(flat, func(folder string) bool { return !filepath.IsAbs(folder) })
}

// loaderFolders are the lines of the loader's configuration; some are no paths.
func loaderFolders() []string {
	folders := []string{"/usr/local/lib"}
	files, _ := filepath.Glob("/etc/ld.so.conf.d/*.conf")
	for _, file := range append(files, "/etc/ld.so.conf") {
		text, _ := os.ReadFile(file)
		for line := range strings.Lines(string(text)) {
			folder, _, _ := strings.Cut(line, "#")
			folders = append(folders, strings.TrimSpace(folder))
		}
	}
	return folders
}

func systemRoots() []root { return rootsOf(SystemFolders()) }

// rootsOf resolves links, and drops the folders that others cover.
func rootsOf(deep, flat []string) []root {
	var all []root
	for i, folder := range slices.Concat(deep, flat) {
		if path, err := canonical(folder); err == nil {
			all = append(all, root{path, i < len(deep)})
		}
	}
	slices.SortStableFunc(all, func(a, b root) int { return cmp.Compare(a.path, b.path) })
	var roots []root
	for _, r := range all {
		covers := func(other root) bool {
			return other.path == r.path ||
				other.deep && strings.HasPrefix(r.path, strings.TrimSuffix(other.path, "/")+"/")
		}
		if !slices.ContainsFunc(roots, covers) {
			roots = append(roots, r)
		}
	}
	return roots
}

func canonical(path string) (string, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(absolute)
}
