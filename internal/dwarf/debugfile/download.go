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
	"strings"
	"time"

	"utrace/internal/host/safefile"
)

// download is one request to one server.
type download struct {
	server                       server
	buildID, resource, cacheName string
}

func (d download) url() string {
	base := d.server.url
	if !strings.Contains(base, "://") {
		base = "http://" + base
	}
	return strings.TrimSuffix(strings.TrimRight(base, "/"), "/buildid") + "/buildid/" + d.buildID + "/" + d.resource
}

// shownURL leaves out a password.
func (d download) shownURL() string {
	parsed, err := url.Parse(d.url())
	if err != nil {
		return "DEBUGINFOD_URLS"
	}
	return parsed.Redacted()
}

// run stores the answer and returns its path, which holds until the Finder is closed.
func (d download) run(f *Finder) (string, error) {
	if d.server.mustBeSigned {
		return "", fmt.Errorf("not asked: ima:enforcing wants its signatures checked, which utrace cannot do; "+
			"fill the cache with `debuginfod-find debuginfo %s`", d.buildID)
	}
	limits, err := readLimits()
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	bar := &progress{terminal: f.Progress, label: "downloading " + filepath.Base(d.resource), onData: func() {}}
	if limits.silence > 0 {
		timer := time.AfterFunc(limits.silence, func() {
			cancel(fmt.Errorf("no answer for %v; DEBUGINFOD_TIMEOUT sets the wait", limits.silence))
		})
		defer timer.Stop()
		bar.onData = func() { timer.Reset(limits.silence) }
	}
	if limits.total > 0 {
		timer := time.AfterFunc(limits.total, func() {
			cancel(fmt.Errorf("not complete after %v; DEBUGINFOD_MAXTIME sets the limit", limits.total))
		})
		defer timer.Stop()
	}
	bar.draw()
	defer bar.erase()
	path, err := d.get(ctx, f, bar, limits.size)
	if err != nil && ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return "", fmt.Errorf("larger than %d bytes; DEBUGINFOD_MAXSIZE sets the limit, up to 16 GiB", limits.size)
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return "", failure.Err // the caller shows the URL
	}
	return path, err
}

func (d download) get(ctx context.Context, f *Finder, bar *progress, maxSize int64) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, d.url(), nil)
	if err != nil {
		return "", err
	}
	if request.Header, err = readHeaders(); err != nil {
		return "", err
	}
	request.Close = true
	// A client of its own, so that no server can redirect to a local file.
	client := http.DefaultClient
	if request.URL.Scheme == "file" {
		client = &http.Client{Transport: http.NewFileTransport(http.Dir("/"))}
	}
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	switch {
	case response.StatusCode != http.StatusOK:
		return "", fmt.Errorf("%d %s", response.StatusCode, http.StatusText(response.StatusCode))
	case response.ContentLength > maxSize:
		return "", &http.MaxBytesError{Limit: maxSize}
	}
	bar.total = response.ContentLength
	contents := io.TeeReader(http.MaxBytesReader(nil, response.Body, maxSize), bar)
	entry, err := d.newCacheEntry()
	if err != nil {
		return f.storeUnnamed(contents)
	}
	return entry.store(contents)
}

// cacheEntry is a file of the cache that is still being written under another name.
type cacheEntry struct {
	cache              *os.Root
	file               *os.File
	dir, name, partial string
}

// newCacheEntry follows no link out of the cache, and writes in no other user's.
func (d download) newCacheEntry() (*cacheEntry, error) {
	e := &cacheEntry{name: filepath.Join(d.buildID, d.cacheName)}
	e.partial = filepath.Join(d.buildID, "partial."+rand.Text())
	var err error
	if e.dir, err = cacheDir(); err != nil {
		return nil, err
	}
	if e.cache, err = safefile.OwnFolder(e.dir); err != nil {
		return nil, err
	}
	if err = e.cache.MkdirAll(d.buildID, 0o700); err == nil {
		e.file, err = e.cache.OpenFile(e.partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o400)
	}
	if err != nil {
		return nil, errors.Join(err, e.cache.Close())
	}
	return e, nil
}

// store replaces the cache's entry atomically.
func (e *cacheEntry) store(contents io.Reader) (string, error) {
	defer func() { _, _ = e.cache.Remove(e.partial), e.cache.Close() }()
	_, err := io.Copy(e.file, contents)
	if err := errors.Join(err, e.file.Close()); err != nil {
		return "", err
	}
	return filepath.Join(e.dir, e.name), e.cache.Rename(e.partial, e.name)
}

// storeUnnamed keeps a download for which the cache has no room, in a file that
// is gone once the Finder is closed.
func (f *Finder) storeUnnamed(contents io.Reader) (string, error) {
	file, err := os.CreateTemp("", "utrace-download-")
	if err != nil {
		return "", fmt.Errorf("neither the cache nor the temporary folder can be written: %s", err.Error())
	}
	f.unnamed = append(f.unnamed, file)
	if err := os.Remove(file.Name()); err != nil {
		return "", err
	}
	if _, err := io.Copy(file, contents); err != nil {
		return "", err
	}
	return fmt.Sprintf("/proc/self/fd/%d", file.Fd()), nil
}
