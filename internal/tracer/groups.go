package tracer

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/cilium/ebpf"

	"utrace/internal/report"
)

// noBucket is NO_BUCKET of bpf/tally.h.
const noBucket = 0x7fffffff

type histogramKey struct {
	row   uint64
	scale sampleScale
}

type histograms struct {
	rows    map[histogramKey]report.Histogram
	buckets int
}

func (t *Tracer) readHistograms() (histograms, error) {
	const batchSize = 4096
	result := histograms{rows: map[histogramKey]report.Histogram{}}
	keys, counts := make([]sampleBucketKey, batchSize), make([]uint64, batchSize)
	var cursor ebpf.MapBatchCursor
	for {
		n, err := t.objects.Maps[sampleMapBuckets].BatchLookup(&cursor, keys, counts, nil)
		result.buckets += n
		for i, key := range keys[:n] {
			row := histogramKey{key.Row, key.Scale}
			if result.rows[row] == nil {
				result.rows[row] = report.Histogram{}
			}
			if counts[i] > 0 {
				result.rows[row][key.Bucket] = counts[i]
			}
		}
		if errors.Is(err, ebpf.ErrKeyNotExist) {
			return result, nil
		}
		if err != nil {
			return result, fmt.Errorf("cannot read the histograms: %w", err)
		}
	}
}

func (h histograms) latency(row uint64, sums sampleTally) *report.Latency {
	latency := &report.Latency{
		Calls: sums.Calls, Max: sums.MaxNs, Total: sums.TotalNs, Self: sums.SelfNs, Correction: sums.CorrectionNs,
		Durations: h.rows[histogramKey{row, sampleScaleSCALE_DURATION}],
	}
	if sums.Calls > 0 {
		latency.Min = ^sums.InvertedMinNs
	}
	latency.ConfineExtremes()
	return latency
}

func (h histograms) values(row uint64, name string) *report.ValueHistogram {
	return valueHistogram(h.rows[histogramKey{row, sampleScaleSCALE_VALUE}], name)
}

func valueHistogram(buckets report.Histogram, name string) *report.ValueHistogram {
	unavailable := buckets[noBucket]
	delete(buckets, noBucket)
	return &report.ValueHistogram{Name: name, Buckets: buckets, Unavailable: unavailable}
}

func (t *Tracer) readGroups(events []report.Event, histograms histograms) error {
	var key []byte
	var sums sampleTally
	entries := t.objects.Maps[sampleMapGroups].Iterate()
	for entries.Next(&key, &sums) {
		if sums.Hits == 0 {
			continue
		}
		event, values := t.decodeKey(key)
		group := report.Group{Values: values, Count: sums.Hits, Weight: int64(sums.Weight)}
		if isTimed(t.events[event]) {
			group.Latency = histograms.latency(sums.Row, sums)
			group.Latency.Unfinished = max(sums.Hits, sums.Calls) - sums.Calls
		}
		if t.tables.flags[event]&sampleActionFlagACTION_MEASURE != 0 {
			group.Histogram = histograms.values(sums.Row, t.options.Histogram)
		}
		events[event].Groups = append(events[event].Groups, group)
	}
	if err := entries.Err(); err != nil {
		return fmt.Errorf("cannot read the groups: %w", err)
	}
	// Sites of different layouts can give equal values.
	for i := range events {
		events[i].Groups = report.MergeGroups(events[i].Groups)
	}
	return nil
}

func (t *Tracer) decodeKey(key []byte) (event int, values []report.Value) {
	entry, data := t.tables.layouts[binary.LittleEndian.Uint32(key)-1], key[keySize:]
	values = slices.Concat(entry.constants, entry.decode(data, t.reasons))
	if exit := binary.LittleEndian.Uint32(key[4:]); exit != 0 {
		values = append(values, t.tables.layouts[exit-1].decode(data, t.reasons)...)
	}
	return entry.event, report.CloneValues(values)
}
