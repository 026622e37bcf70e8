package uprobe

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/cilium/ebpf"

	"utrace/internal/result"
)

// noBucket is NO_BUCKET of bpf/tally.h.
const noBucket = 0x7fffffff

// histogramKey names one histogram of an event or a group.
type histogramKey struct {
	row   uint64
	scale sampleScale
}

// histograms is the content of the kernel's table of buckets.
type histograms struct {
	rows map[histogramKey]result.Histogram
	// uncertainties go with the rows of durations.
	uncertainties map[uint64]result.Histogram
	buckets       int
}

func (t *sampling) readHistograms() (histograms, error) {
	const batchSize = 4096
	found := histograms{rows: map[histogramKey]result.Histogram{}, uncertainties: map[uint64]result.Histogram{}}
	keys, buckets := make([]sampleBucketKey, batchSize), make([]sampleBucket, batchSize)
	var cursor ebpf.MapBatchCursor
	for {
		n, err := t.objects.Maps[sampleMapBuckets].BatchLookup(&cursor, keys, buckets, nil)
		found.buckets += n
		for i, key := range keys[:n] {
			found.add(key, buckets[i])
		}
		if errors.Is(err, ebpf.ErrKeyNotExist) {
			return found, nil
		}
		if err != nil {
			return found, fmt.Errorf("cannot read the histograms: %w", err)
		}
	}
}

func (h histograms) add(key sampleBucketKey, bucket sampleBucket) {
	if bucket.Count == 0 {
		return
	}
	row := histogramKey{key.Row, key.Scale}
	if h.rows[row] == nil {
		h.rows[row] = result.Histogram{}
	}
	h.rows[row][key.Bucket] = bucket.Count
	if key.Scale == sampleScaleSCALE_DURATION {
		if h.uncertainties[key.Row] == nil {
			h.uncertainties[key.Row] = result.Histogram{}
		}
		h.uncertainties[key.Row][key.Bucket] = bucket.UncertaintyNs
	}
}

func (h histograms) latency(row uint64, sums sampleTally) *result.Latency {
	latency := &result.Latency{
		Calls: sums.Calls, Max: sums.MaxNs, Total: sums.TotalNs, Self: sums.SelfNs, Correction: sums.CorrectionNs,
		Durations:   h.rows[histogramKey{row, sampleScaleSCALE_DURATION}],
		Uncertainty: sums.UncertaintyNs, Uncertainties: h.uncertainties[row],
	}
	if sums.Calls > 0 {
		latency.Min = ^sums.InvertedMinNs
	}
	latency.ConfineExtremes()
	return latency
}

func (h histograms) values(row uint64, name string) *result.ValueHistogram {
	buckets := h.rows[histogramKey{row, sampleScaleSCALE_VALUE}]
	unavailable := buckets[noBucket]
	delete(buckets, noBucket)
	return &result.ValueHistogram{Name: name, Buckets: buckets, Unavailable: unavailable}
}

// readGroups gives events their groups, and returns the sums of those by event.
func (t *sampling) readGroups(events []result.Event, histograms histograms) (map[int]sampleTally, error) {
	totals := map[int]sampleTally{}
	var key []byte
	var sums sampleTally
	entries := t.objects.Maps[sampleMapGroups].Iterate()
	for entries.Next(&key, &sums) {
		if sums.Hits == 0 {
			continue
		}
		event, values := t.decodeKey(key)
		total := totals[event]
		total.add(&sums)
		totals[event] = total
		group := result.Group{Values: values, Count: sums.Hits, Weight: int64(sums.Weight)}
		if t.events[event].IsTimed() {
			group.Latency = histograms.latency(sums.Row, sums)
			group.Latency.Unfinished = max(sums.Hits, sums.Calls) - sums.Calls
		}
		if t.tables.flags[event]&sampleActionFlagACTION_MEASURE != 0 {
			group.Histogram = histograms.values(sums.Row, t.options.Histogram)
		}
		events[event].Groups = append(events[event].Groups, group)
	}
	if err := entries.Err(); err != nil {
		return nil, fmt.Errorf("cannot read the groups: %w", err)
	}
	// Sites of different layouts can give equal values.
	for i := range events {
		events[i].Groups = result.MergeGroups(events[i].Groups)
	}
	return totals, nil
}

func (t *sampling) decodeKey(key []byte) (event int, values []result.Value) {
	entry, data := t.tables.layouts[binary.LittleEndian.Uint32(key)-1], key[keySize:]
	values = slices.Concat(entry.constants, entry.decode(data, t.reasons))
	if exit := binary.LittleEndian.Uint32(key[4:]); exit != 0 {
		values = append(values, t.tables.layouts[exit-1].decode(data, t.reasons)...)
	}
	return entry.event, result.CloneValues(values)
}
