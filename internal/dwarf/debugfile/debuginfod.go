package debugfile

import (
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"utrace/internal/binary/object"
)

// cached returns the path of an entry of the cache. An empty file there is
// elfutils' record that some servers had nothing, and counts as none.
func cached(buildID, name string) (path string, isEmpty, ok bool) {
	dir, err := cacheDir()
	if err != nil || buildID == "" || len(servers()) == 0 {
		return "", false, false
	}
	path = filepath.Join(dir, buildID, name)
	info, err := os.Stat(path)
	return path, err != nil || info.Size() == 0, true
}

func (s *search) tryCache() {
	switch path, isEmpty, ok := cached(s.missing.BuildID, "debuginfo"); {
	case !ok || s.found != nil:
	case isEmpty:
		s.missing.Places = append(s.missing.Places, path)
	default:
		s.tryIn("", path)
	}
}

func (s *search) tryServers() {
	if s.asked || s.missing.BuildID == "" {
		return
	}
	s.asked = true
	before := len(s.missing.Places)
	for _, server := range servers() {
		if s.found != nil {
			return
		}
		request := download{server: server, buildID: s.missing.BuildID, resource: "debuginfo", cacheName: "debuginfo"}
		path, err := request.run(s.finder)
		var file *object.File
		if err == nil {
			file, err = object.Open(path)
		}
		s.consider(request.shownURL(), file, err)
		if s.found == nil && path != "" {
			_ = os.Remove(path) // other clients trust the cache
		}
	}
	if s.found == nil {
		s.refusals = s.missing.Places[before:]
	}
}

// ServerFailures lists the servers that were asked in vain for file's debug
// info, each with its answer.
func (f *Finder) ServerFailures(file *object.File) []string { return f.searchFor(file).refusals }

// Source returns a local copy, from the debuginfod servers, of the source file
// of program that has that absolute path.
func (f *Finder) Source(program *object.File, path string) (string, bool) {
	request := download{
		buildID:   program.BuildID(),
		resource:  "source" + (&url.URL{Path: path}).EscapedPath(),
		cacheName: "source" + strings.ReplaceAll(path, "/", "##"),
	}
	if request.buildID == "" || !filepath.IsAbs(path) {
		return "", false
	}
	if local, isEmpty, ok := cached(request.buildID, request.cacheName); ok && !isEmpty {
		return local, true
	}
	for _, request.server = range servers() {
		if local, err := request.run(f); err == nil {
			return local, true
		}
	}
	return "", false
}
