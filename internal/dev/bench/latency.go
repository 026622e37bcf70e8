package main

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

func init() { benchmarks["latency"] = latency }

// latency compares reported times with those that the untraced program measures.
func latency(b *bench) {
	spin := b.buildSpin()
	perRound := b.leastOwnTimes(3, []string{spin, "100000", "200", "1"})[0] / 100000
	workloadOf := func(length time.Duration) []string {
		calls := min(20000, 200*time.Millisecond/length)
		return []string{spin, strconv.Itoa(int(float64(length) / perRound)), strconv.Itoa(int(calls)), "1"}
	}
	timing := func(workload []string, returns string) []string {
		return b.quietly(workload, "--latency", "--returns="+returns, "-e", spin+":work")
	}
	bpftrace := func(workload []string) []string {
		script := "uprobe:FILE:work { @began[tid] = nsecs; } " +
			"uretprobe:FILE:work /@began[tid]/ { @mean = avg(nsecs - @began[tid]); delete(@began[tid]); }"
		return []string{"bpftrace", "-e", strings.ReplaceAll(script, "FILE", spin), "-c", strings.Join(workload, " ")}
	}

	for _, length := range []time.Duration{200, time.Microsecond, 10 * time.Microsecond, time.Millisecond} {
		workload := workloadOf(length)
		// The machine's speed drifts, so the runs take turns.
		kinds := []string{"instructions", "kernel"}
		var truths []float64
		medians := make([][]float64, len(kinds))
		for range 5 {
			truths = append(truths, b.ownTime(workload...))
			for i, returns := range kinds {
				medians[i] = append(medians[i], b.reportedMedian(timing(workload, returns)))
			}
		}
		truth := middle(truths)
		b.figure(fmt.Sprint(length, ": untraced"), truth, "ns")
		b.figure(fmt.Sprint(length, ": bpftrace's mean"), b.bpftraceMean(b.run(bpftrace(workload)...).stdout), "ns")
		for i, returns := range kinds {
			label := fmt.Sprintf("%v: error of the median %.0f, --returns=%s", length, middle(medians[i]), returns)
			b.atMost(label, math.Abs(middle(medians[i])-truth), math.Round(max(300, truth/20)), "ns")
		}
	}

	workload := workloadOf(200)
	times := b.leastOwnTimes(5, workload,
		timing(workload, "instructions"), timing(workload, "kernel"), bpftrace(workload))
	b.figure("added to a call, --returns=instructions", times[1]-times[0], "ns")
	b.figure("added to a call, --returns=kernel", times[2]-times[0], "ns")
	b.figure("added to a call, bpftrace", times[3]-times[0], "ns")
	b.atMost("--returns=kernel / bpftrace", (times[2]-times[0])/(times[3]-times[0]), 1, "x")
}

func (b *bench) bpftraceMean(output string) float64 {
	match := regexp.MustCompile(`@mean: (\d+)`).FindStringSubmatch(output)
	if match == nil {
		b.failf("bpftrace printed no mean: %.300s", output)
	}
	mean, err := strconv.ParseFloat(match[1], 64)
	b.check(err)
	return mean
}

func (b *bench) reportedMedian(command []string) float64 {
	type row struct {
		Latency struct {
			Median float64 `json:"p50_ns"`
		}
	}
	b.run(command...)
	return jsonLines[row](b, b.lastReport())[0].Latency.Median
}

func middle(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
