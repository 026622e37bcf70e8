package debugfile

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"utrace/internal/dev/fixture"
)

func TestDebuginfodSettings(t *testing.T) {
	program, debug := strippedProgram(t)
	id, tree := program.BuildID(), t.TempDir()
	fixture.Tool(t, "install", "-D", debug, filepath.Join(tree, "buildid", id, "debuginfo"))
	headers := filepath.Join(t.TempDir(), "headers")
	if err := os.WriteFile(headers, []byte("\nX-Token: open sesame\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		switch kind, _, _ := strings.Cut(r.URL.Path[1:], "/"); {
		case kind == "broken" || kind == "locked" && r.Header.Get("X-Token") != "open sesame":
			w.WriteHeader(http.StatusServiceUnavailable)
		case kind == "redirect":
			http.Redirect(w, r, "file://"+debug, http.StatusFound)
		case kind == "unsized":
			_, _ = w.Write(make([]byte, 1<<16))
		case kind == "stalled":
			_, _ = io.WriteString(w, "\x7fELF")
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		default:
			http.ServeFile(w, r, debug)
		}
	}))
	defer server.Close()
	for _, c := range []struct {
		name, urls, setting string
		// prepare runs in the cache's folder.
		prepare, failure string
		requests         int32
		isCached         bool
	}{
		{name: "a cache for a group", urls: "@", prepare: "chmod 775 .", requests: 1, isCached: true},
		{name: "a cache for everybody", urls: "@", prepare: "chmod 777 .", requests: 1},
		{name: "a remembered miss", urls: "@", prepare: "mkdir $0; : >$0/debuginfo", requests: 1, isCached: true},
		{name: "a folder", urls: "file://" + tree, isCached: true},
		{name: "a redirect to a file", urls: "@/redirect", requests: 1, failure: "unsupported protocol"},
		{name: "too large", urls: "@", setting: "MAXSIZE=100", requests: 1, failure: "DEBUGINFOD_MAXSIZE"},
		{name: "too large, unannounced", urls: "@/unsized", setting: "MAXSIZE=100", requests: 1, failure: "DEBUGINFOD_MAXSIZE"},
		{name: "no limit", urls: "@", setting: "MAXSIZE=0", requests: 1, isCached: true},
		{name: "a limit with a unit", urls: "@", setting: "MAXSIZE=1G", failure: "DEBUGINFOD_MAXSIZE must be"},
		{name: "too slow", urls: "@/stalled", setting: "MAXTIME=1", requests: -1, failure: "DEBUGINFOD_MAXTIME"},
		{name: "headers", urls: "@/locked", setting: "HEADERS_FILE=" + headers, requests: 1, isCached: true},
		{name: "signatures", urls: "ima:enforcing @ ima:ignore", failure: "ima:enforcing wants"},
		{name: "no signatures", urls: "ima:enforcing @/broken ima:ignore @", requests: 1, isCached: true},
		{name: "a failing server", urls: "@/broken", requests: 1, failure: "503"},
	} {
		t.Run(c.name, func(t *testing.T) {
			cache := t.TempDir()
			fixture.Tool(t, "sh", "-ec", `cd "$1"; `+c.prepare, id, cache)
			t.Setenv("DEBUGINFOD_CACHE_PATH", cache)
			t.Setenv("DEBUGINFOD_URLS", strings.ReplaceAll(c.urls, "@", server.URL))
			if name, value, ok := strings.Cut(c.setting, "="); ok {
				t.Setenv("DEBUGINFOD_"+name, value)
			}
			finder, before := &Finder{}, requests.Load()
			defer finder.Close()
			_, err := finder.Find(program)
			failures := strings.Join(finder.ServerFailures(program), "\n")
			if (err == nil) != (c.failure == "") || !strings.Contains(failures, c.failure) {
				t.Errorf("error %v, with the failures %q; want %q", err, failures, c.failure)
			}
			if n := requests.Load() - before; n != c.requests && c.requests >= 0 {
				t.Errorf("%d requests, want %d", n, c.requests)
			}
			info, err := os.Stat(filepath.Join(cache, id, "debuginfo"))
			if c.isCached && (err != nil || info.Size() == 0) || !c.isCached && !errors.Is(err, os.ErrNotExist) {
				t.Errorf("in the cache: %v, %v", info, err)
			}
		})
	}
}
