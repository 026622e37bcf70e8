package result

import (
	"maps"
	"math"
	"math/bits"
	"slices"
)

// A power of two is split into 2^bucketBits buckets, so a bucket's middle is
// within 1.6% of any value in it. bucket_of in bpf/tally.h does the same.
const bucketBits = 5

// Histogram counts values by bucket. Negative values have negative buckets.
type Histogram map[int32]uint64

// BucketOf returns the bucket of a value that is not negative.
func BucketOf(value uint64) int32 {
	shift := max(bits.Len64(value)-1-bucketBits, 0)
	return int32(shift<<bucketBits) + int32(value>>shift)
}

// BucketRange returns the least and greatest magnitude in a bucket.
func BucketRange(bucket int32) (low, high uint64) {
	bucket = max(bucket, -bucket)
	shift := max(bucket>>bucketBits-1, 0)
	low = uint64(bucket-shift<<bucketBits) << shift
	return low, low + (1<<shift - 1)
}

// Count is the number of values.
func (h Histogram) Count() (count uint64) {
	for _, n := range h {
		count += n
	}
	return count
}

func (h Histogram) sortedBuckets() []int32 { return slices.Sorted(maps.Keys(h)) }

// Add counts one finished call.
func (l *Latency) Add(duration, uncertainty uint64) {
	l.Merge(&Latency{Calls: 1, Min: duration, Max: duration, Total: duration, Uncertainty: uncertainty})
	l.Durations[BucketOf(duration)]++
	l.Uncertainties[BucketOf(duration)] += uncertainty
}

// Merge adds the calls of other.
func (l *Latency) Merge(other *Latency) {
	if other.Calls > 0 && (l.Calls == 0 || other.Min < l.Min) {
		l.Min = other.Min
	}
	l.Max = max(l.Max, other.Max)
	l.Calls += other.Calls
	l.Unfinished += other.Unfinished
	l.Total += other.Total
	l.Self += other.Self
	l.Correction += other.Correction
	l.Uncertainty += other.Uncertainty
	l.Durations = l.Durations.plus(other.Durations)
	l.Uncertainties = l.Uncertainties.plus(other.Uncertainties)
}

// plus adds other to h, which may be nil.
func (h Histogram) plus(other Histogram) Histogram {
	if h == nil {
		h = Histogram{}
	}
	for bucket, n := range other {
		h[bucket] += n
	}
	return h
}

// Mean is 0 without calls.
func (l *Latency) Mean() uint64 { return l.Total / max(l.Calls, 1) }

// Percentile returns the duration that percent of the calls do not exceed.
func (l *Latency) Percentile(percent float64) uint64 {
	rank := uint64(math.Ceil(float64(l.Durations.Count()) * percent / 100))
	var seen uint64
	for _, bucket := range l.Durations.sortedBuckets() {
		seen += l.Durations[bucket]
		if seen >= rank {
			low, high := BucketRange(bucket)
			return min(max(low+(high-low)/2, l.Min), l.Max)
		}
	}
	return 0
}

// ConfineExtremes moves Min and Max into the first and last bucket, for where
// they are stale: within an interval, or after two CPUs raced to set them.
func (l *Latency) ConfineExtremes() {
	buckets := l.Durations.sortedBuckets()
	if len(buckets) == 0 || l.Durations.Count() < l.Calls {
		return
	}
	confine := func(value uint64, bucket int32) uint64 {
		if low, high := BucketRange(bucket); value < low || value > high {
			return low + (high-low)/2
		}
		return value
	}
	l.Min, l.Max = confine(l.Min, buckets[0]), confine(l.Max, buckets[len(buckets)-1])
	l.Min, l.Max = min(l.Min, l.Mean()), max(l.Max, l.Mean())
}

// MeanCorrection is what was taken out of an average call.
func (l *Latency) MeanCorrection() uint64 { return l.Correction / max(l.Calls, 1) }
