// Package e2e tests the built utrace on the running kernel. The tests need root.
package e2e

import (
	"os"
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

func utracePath(t testing.TB) string {
	t.Helper()
	return fixture.Utrace(t, scratch)
}
