package uprobe

import (
	"bytes"
	"os"
	"runtime"
	"runtime/debug"
	"testing"
	"time"

	"utrace/internal/backend"
	"utrace/internal/binary/isa"
	"utrace/internal/plan"
)

// holdings counts what this process has that a back end could leave behind.
type holdings struct{ goroutines, descriptors, mappings int }

func holdingsNow(t *testing.T) holdings {
	t.Helper()
	descriptors, err := os.ReadDir("/proc/self/fd")
	if err != nil {
		t.Fatal(err)
	}
	maps, err := os.ReadFile("/proc/self/maps")
	if err != nil {
		t.Fatal(err)
	}
	mappings := bytes.Count(maps, []byte("anon_inode:")) + bytes.Count(maps, []byte("/memfd:"))
	return holdings{runtime.NumGoroutine(), len(descriptors), mappings}
}

func (h holdings) exceed(other holdings) bool {
	return h.goroutines > other.goroutines || h.mappings > other.mappings
}

func TestClosedBackEndHoldsNothing(t *testing.T) {
	// A finalizer would close what was forgotten.
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	file, sites, functions := ownCode(t, stubBodies[isa.Emulated])
	p := &plan.Plan{Files: []*plan.File{file}, Events: []*plan.Event{{Sites: sites}}}
	link, err := ChooseLinks(backend.AutoLinks)
	if err != nil {
		t.Fatal(err)
	}
	runtime.GC()
	before := holdingsNow(t)
	for _, options := range []backend.Options{
		{},
		{Scope: backend.Scope{Watch: true}, By: []string{"tid"}},
		{Stream: true},
		{Stacks: backend.GroupedStacks},
	} {
		options.Link = link
		if count := traceSelf(t, p, options, functions[0])[0].Count; count != 1 {
			t.Errorf("%+v: counted %d; want 1", options, count)
		}
	}
	if _, err := Load(p, backend.Options{Link: link, By: []string{"tid"}, Groups: 1 << 30}); err == nil {
		t.Error("a table of 2^30 groups was accepted")
	}
	if now := holdingsNow(t); now.descriptors != before.descriptors {
		t.Errorf("%d descriptors before, and %d after", before.descriptors, now.descriptors)
	}
	// Package ebpf leaves the pages of a program's variables to the collector.
	// A goroutine is counted for a moment after its last statement.
	for deadline := time.Now().Add(time.Minute); holdingsNow(t).exceed(before); runtime.GC() {
		if time.Now().After(deadline) {
			t.Fatalf("%+v before, and %+v after", before, holdingsNow(t))
		}
	}
}
