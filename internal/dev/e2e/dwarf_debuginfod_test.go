package e2e

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

// withServers runs utrace with its own cache of downloads.
func withServers(t *testing.T, urls, cache string, args ...string) result {
	t.Helper()
	command := utraceCommand(t, args...)
	command.Env = append(command.Env, "DEBUGINFOD_URLS="+urls, "DEBUGINFOD_CACHE_PATH="+cache, "DEBUGINFOD_TIMEOUT=30")
	return runCommand(t, command)
}

// startDebuginfod serves the files in dir. The server listens on every address
// that it has, so it gets a network of its own with nothing but loopback; inside
// prefixes a command that is to reach it.
func startDebuginfod(t *testing.T, dir string) (server *running, inside []string) {
	t.Helper()
	command := exec.Command("unshare", "-n", "sh", "-c", `ip link set lo up && exec debuginfod -d :memory: -p 8002 -t 0 -g 0 -F "$0"`, dir)
	command.Env = append(os.Environ(), "DEBUGINFOD_URLS=", "DEBUGINFOD_CACHE_PATH="+t.TempDir())
	server = startCommand(t, command)
	server.waitFor("started http server")
	return server, []string{"nsenter", "-n", "-t", server.Pid}
}

func TestDebuginfod(t *testing.T) {
	t.Parallel()
	program, cache := buildShop(t, "gcc", "-O2 -g"), t.TempDir()
	shellIn(t, program, "mkdir served; cd served; cp ../shop .; "+shareByDwz+"shop twin; rm twin; strip ../shop")
	id := buildIDOf(t, program)
	server, inside := startDebuginfod(t, filepath.Join(filepath.Dir(program), "served"))
	client := func(args ...string) result {
		command := exec.Command(inside[0], append(append(inside[1:], utracePath(t)), args...)...)
		command.Env = append(os.Environ(), "DEBUGINFOD_URLS=http://127.0.0.1:8002/", "DEBUGINFOD_CACHE_PATH="+cache)
		return runCommand(t, command)
	}
	eventually(t, "the server to scan its folder", func() bool { return client("vars", program+":checkout").Status == 0 })
	if err := os.RemoveAll(filepath.Join(cache, id)); err != nil {
		t.Fatal(err)
	}
	probe := []string{"trace", "-j", "-e", program + ":with_tax amount if percent == 2", "--", program}
	if got := client(probe...).mustSucceed(t); !strings.Contains(got.Stdout, `"amount":360`) {
		t.Errorf("unexpected trace:\n%s", got.Stdout)
	}
	if cached := filepath.Join(cache, id, "debuginfo"); buildIDOf(t, cached) != id {
		t.Errorf("%s is not the debug file", cached)
	}
	wantFailure(t, client("vars", buildShop(t, "gcc", "-O1")+":checkout"), "http://127.0.0.1:8002/buildid/", "404")

	// The cache answers without the server.
	requests := countingServer(t, func(http.ResponseWriter, *http.Request) {})
	withServers(t, requests.url, cache, probe...).mustSucceed(t)
	if n := requests.count.Load(); n != 0 {
		t.Errorf("%d requests despite the cache; the server's log:\n%s", n, &server.Stderr)
	}
}

type mockServer struct {
	url   string
	count atomic.Int32
}

func countingServer(t *testing.T, handle http.HandlerFunc) *mockServer {
	mock := &mockServer{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mock.count.Add(1)
		handle(w, r)
	}))
	t.Cleanup(server.Close)
	mock.url = server.URL
	return mock
}

func TestDebuginfodFaults(t *testing.T) {
	t.Parallel()
	const flags = "-O2 -g -fdebug-prefix-map=/=/gone/"
	program, full := buildShop(t, "gcc", flags), buildShop(t, "gcc", flags)
	shellIn(t, program, "strip -g shop")
	serve := func(path string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if _, source, isSource := strings.Cut(r.URL.Path, "/source/gone"); isSource {
				http.ServeFile(w, r, source)
			} else {
				http.ServeFile(w, r, path)
			}
		}
	}
	t.Run("a count asks no server", func(t *testing.T) {
		server := countingServer(t, serve(full))
		withServers(t, server.url, t.TempDir(), "stat", "-e", program+":checkout $arg1", "--", program).mustSucceed(t)
		if server.count.Load() != 0 {
			t.Error("it did")
		}
	})
	t.Run("another build, then the right one with its source", func(t *testing.T) {
		wrong, cache := countingServer(t, serve(buildShop(t, "gcc", "-O0 -g"))), t.TempDir()
		wantFailure(t, withServers(t, wrong.url, cache, "vars", program+":checkout"), "from another build")
		if kept, _ := filepath.Glob(filepath.Join(cache, "*", "*")); len(kept) > 0 {
			t.Errorf("the cache keeps %v", kept)
		}
		got := withServers(t, wrong.url+" "+countingServer(t, serve(full)).url, cache, "lines", program+":checkout").mustSucceed(t)
		if !strings.Contains(got.Stdout, "total += item->price;") {
			t.Errorf("no source in:\n%s%s", got.Stdout, got.Stderr)
		}
	})
	t.Run("a failing server and a function", func(t *testing.T) {
		server := countingServer(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })
		got := withServers(t, server.url, t.TempDir(), "stat", "-e", program+":with_tax_inlined", "--", program)
		wantFailure(t, got, "has no function", server.url, "502")
	})
	t.Run("a download that stalls", func(t *testing.T) {
		server := countingServer(t, func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.WriteString(w, "\x7fELF")
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		})
		command := utraceCommand(t, "vars", program+":checkout")
		command.Env = append(command.Env, "DEBUGINFOD_URLS="+server.url, "DEBUGINFOD_CACHE_PATH="+t.TempDir(), "DEBUGINFOD_TIMEOUT=1")
		wantFailure(t, runCommand(t, command), "no answer for 1s")
	})
}
