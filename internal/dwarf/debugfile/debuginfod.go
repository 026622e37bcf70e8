package debugfile

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"utrace/internal/binary/object"
	"utrace/internal/host/safefile"
)

const (
	defaultTimeout = 90 * time.Second
	maxDownload    = 16 << 30
)

func servers() []string { return strings.Fields(os.Getenv("DEBUGINFOD_URLS")) }

// cacheDir is the cache that gdb, perf and elfutils share.
func cacheDir() (string, error) {
	if dir := os.Getenv("DEBUGINFOD_CACHE_PATH"); dir != "" {
		return dir, nil
	}
	dir, err := os.UserCacheDir()
	return filepath.Join(dir, "debuginfod_client"), err
}

// timeout is how long a server may stay silent.
func timeout() time.Duration {
	if seconds, err := strconv.Atoi(os.Getenv("DEBUGINFOD_TIMEOUT")); err == nil && seconds > 0 {
		return time.Duration(seconds) * time.Second
	}
	return defaultTimeout
}

func (s *search) tryCache() {
	if dir, err := cacheDir(); err == nil && s.missing.BuildID != "" && len(servers()) > 0 {
		s.tryIn("", filepath.Join(dir, s.missing.BuildID, "debuginfo"))
	}
}

func (s *search) tryServers() {
	if s.asked || s.missing.BuildID == "" {
		return
	}
	s.asked = true
	for _, server := range servers() {
		if s.found != nil {
			return
		}
		request := download{server: server, buildID: s.missing.BuildID, resource: "debuginfo", cacheName: "debuginfo"}
		path, err := request.run(s.finder.Progress)
		var file *object.File
		if err == nil {
			file, err = object.Open(path)
		}
		s.consider(request.shownURL(), file, err)
		if s.found == nil && path != "" {
			_ = os.Remove(path) // other clients trust the cache
		}
	}
}

// Source returns a local copy, from the debuginfod servers, of the source file
// of program that has that absolute path.
func (f *Finder) Source(program *object.File, path string) (string, bool) {
	dir, err := cacheDir()
	request := download{
		buildID:   program.BuildID(),
		resource:  "source" + (&url.URL{Path: path}).EscapedPath(),
		cacheName: "source" + strings.ReplaceAll(path, "/", "##"),
	}
	if err != nil || request.buildID == "" || !filepath.IsAbs(path) {
		return "", false
	}
	cached := filepath.Join(dir, request.buildID, request.cacheName)
	for _, request.server = range servers() {
		if info, err := os.Stat(cached); err == nil && info.Size() > 0 {
			return cached, true
		}
		if _, err := request.run(f.Progress); err == nil {
			return cached, true
		}
	}
	return "", false
}

// download is one request to one server.
type download struct {
	server, buildID, resource, cacheName string
}

func (d download) url() string {
	base := strings.TrimSuffix(strings.TrimRight(d.server, "/"), "/buildid")
	if !strings.Contains(base, "://") {
		base = "http://" + base
	}
	return base + "/buildid/" + d.buildID + "/" + d.resource
}

// shownURL leaves out a password.
func (d download) shownURL() string {
	parsed, err := url.Parse(d.url())
	if err != nil {
		return "DEBUGINFOD_URLS"
	}
	return parsed.Redacted()
}

// run stores the answer in the cache and returns its path.
func (d download) run(terminal io.Writer) (string, error) {
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	limit := timeout()
	silence := time.AfterFunc(limit, func() {
		cancel(fmt.Errorf("no answer for %v; DEBUGINFOD_TIMEOUT sets the wait", limit))
	})
	defer silence.Stop()

	bar := &progress{terminal: terminal, label: "downloading " + filepath.Base(d.resource)}
	bar.onData = func() { silence.Reset(limit) }
	bar.draw()
	defer bar.erase()
	path, err := d.get(ctx, bar)
	if err != nil && ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return "", failure.Err // the caller shows the URL
	}
	return path, err
}

func (d download) get(ctx context.Context, bar *progress) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, d.url(), nil)
	if err != nil {
		return "", err
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	bar.total = response.ContentLength
	return d.store(io.TeeReader(http.MaxBytesReader(nil, response.Body, maxDownload), bar))
}

// store replaces the cache's entry atomically, and follows no link out of the cache.
func (d download) store(contents io.Reader) (string, error) {
	dir, err := cacheDir()
	if err != nil {
		return "", err
	}
	cache, err := safefile.PrivateFolder(dir)
	if err != nil {
		return "", err
	}
	defer func() { _ = cache.Close() }()
	if err := cache.MkdirAll(d.buildID, 0o700); err != nil {
		return "", err
	}
	name, partial := filepath.Join(d.buildID, d.cacheName), filepath.Join(d.buildID, "partial."+rand.Text())
	file, err := cache.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o400)
	if err != nil {
		return "", err
	}
	defer func() { _ = cache.Remove(partial) }()
	_, err = io.Copy(file, contents)
	if err := errors.Join(err, file.Close()); err != nil {
		return "", err
	}
	return filepath.Join(dir, name), cache.Rename(partial, name)
}
