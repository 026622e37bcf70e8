package uprobe

import (
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"utrace/internal/backend"
	"utrace/internal/binary/isa"
	"utrace/internal/plan"
	"utrace/internal/reason"
	"utrace/internal/result"
)

func TestReplacedLinksCountEachHitOnce(t *testing.T) {
	// So many probes make links of this many.
	const perLink = 4
	bodies := slices.Repeat([]string{stubBodies[isa.Emulated]}, (perLink-1)*detachableBatches)
	file, sites, functions := ownCode(t, bodies...)
	p := &plan.Plan{Files: []*plan.File{file}}
	for i := range sites {
		p.Events = append(p.Events, &plan.Event{Name: fmt.Sprint(i), Sites: sites[i : i+1]})
	}
	tracer, err := Load(p, backend.Options{Link: backend.MultiLinks, Detachable: true, NoCache: true})
	if err != nil {
		t.Fatal(err)
	}
	defer tracer.Close(nil)
	attached, err := tracer.Attach(os.Getpid())
	if err != nil {
		t.Fatal(err)
	}

	var calls uint64
	call := func() { functions[0](); calls++ }
	links := attached.(*attachment).links
	for shed := 1; shed < perLink; shed++ {
		// A second descriptor keeps the old link beside the new one.
		old, err := unix.Dup(links[attached.(*attachment).linker.batches[0]][0])
		if err != nil {
			t.Fatal(err)
		}
		call()
		recent := make(backend.Overhead, len(tracer.Overhead()))
		recent[shed] = time.Second
		events := tracer.Shed(recent, 0, reason.OverheadLimit.Because("shed"))
		if !slices.Equal(events, []string{fmt.Sprint(shed)}) {
			t.Errorf("shedding probe %d detached %q", shed, events)
		}
		call()
		tracer.AwaitReleased()
		unix.Close(old)
		call()
	}
	functions[1]()

	snapshot, err := tracer.Snapshot()
	if err != nil {
		t.Fatal(err)
	}
	if kept := snapshot.Events[0]; kept.Count != calls || kept.Status != result.OK {
		t.Errorf("%d calls gave %+v", calls, kept)
	}
	if shed := snapshot.Events[1]; shed.Count != 0 || shed.Status != result.Partial {
		t.Errorf("a probe that was shed has %+v", shed)
	}
}
