package uprobe

import (
	"errors"
	"sync/atomic"

	"github.com/cilium/ebpf"
)

// turnover follows bpf/turnover.h: it finds out whether a table of calls in
// progress has been full.
type turnover struct {
	shards mapping[sampleTurnover]
	tables [sampleCallTableCALL_TABLES]*ebpf.Map
	// filled remembers the tables that are known to have.
	filled [sampleCallTableCALL_TABLES]atomic.Bool
}

func (t *turnover) open(objects *ebpf.Collection) (err error) {
	t.tables[sampleCallTableTABLE_FRAMES] = objects.Maps[sampleMapFrames]
	t.tables[sampleCallTableTABLE_SPANS] = objects.Maps[sampleMapOpenSpans]
	t.tables[sampleCallTableTABLE_LOOPS] = objects.Maps[sampleMapLooping]
	t.shards, err = mapArray[sampleTurnover](objects.Maps[sampleMapTurnovers])
	return err
}

// hasFilled reports whether the kernel has dropped entries of a table. While hits
// go on it may fail to see that, but it never sees what has not happened.
func (t *turnover) hasFilled(table sampleCallTable) bool {
	if t.filled[table].Load() {
		return true
	}
	added := t.added(table)
	if added <= t.removed(table) {
		return false
	}
	present := countKeys(t.tables[table])
	if added > present+t.removed(table) {
		t.filled[table].Store(true)
	}
	return t.filled[table].Load()
}

func (t *turnover) added(table sampleCallTable) (added uint64) {
	for i := range t.shards {
		added += t.shards[i].Added[table]
	}
	return added
}

func (t *turnover) removed(table sampleCallTable) (removed uint64) {
	for i := range t.shards {
		removed += t.shards[i].Removed[table]
	}
	return removed
}

// countKeys may count a key twice, since the walk starts again after one that is
// deleted under it. If it fails or does not end, it gives the table's capacity.
func countKeys(table *ebpf.Map) uint64 {
	key, capacity := make([]byte, table.KeySize()), uint64(table.MaxEntries())
	err := table.NextKey(nil, key)
	for count := range capacity {
		if errors.Is(err, ebpf.ErrKeyNotExist) {
			return count
		}
		err = table.NextKey(key, key)
	}
	return capacity
}
