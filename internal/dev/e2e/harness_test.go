// Package e2e tests the built utrace on the running kernel. The tests need root.
package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/cilium/ebpf/features"

	"utrace/internal/dev/fixture"
)

// scratch holds the binary and the caches that it writes. Any user may read it.
var scratch string

func TestMain(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "utrace-e2e-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(scratch)
	if err := os.Chmod(scratch, 0o755); err != nil {
		panic(err)
	}
	m.Run()
}

var buildBinary = sync.OnceValues(func() (string, error) {
	if path := os.Getenv("UTRACE_BINARY"); path != "" {
		return path, nil
	}
	// go test reuses a result until a file that the test looked at changes.
	for _, folder := range []string{"cmd", "internal"} {
		_ = filepath.WalkDir(filepath.Join(fixture.Root(), folder), func(string, fs.DirEntry, error) error { return nil })
	}
	path := filepath.Join(scratch, "utrace")
	build := exec.Command("go", "build", "-buildvcs=false", "-o", path, "utrace/cmd/utrace")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if messages, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building utrace: %w\n%s", err, messages)
	}
	return path, nil
})

// utracePath is the binary under test: $UTRACE_BINARY, or one built from this tree.
func utracePath(t testing.TB) string {
	t.Helper()
	fixture.BeforeRunning(t)
	path, err := buildBinary()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// haveMultiLinks asks the kernel, not utrace.
func haveMultiLinks() bool { return features.HaveBPFLinkUprobeMulti() == nil }

// eachLinkKind runs test in parallel for each kind of link that the kernel has,
// passing the flag that selects it.
func eachLinkKind(t *testing.T, test func(t *testing.T, attachFlag string)) {
	t.Helper()
	kinds := []string{"perf"}
	if haveMultiLinks() {
		kinds = append(kinds, "multi")
	}
	for _, kind := range kinds {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			test(t, "--attach="+kind)
		})
	}
}
