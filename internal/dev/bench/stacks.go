package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

func init() { benchmarks["stacks"] = mallocStacks }

// mallocStacks times the whole job of finding who calls malloc. Probes go on a
// private libc, since perf's are in every process that maps their file.
func mallocStacks(b *bench) {
	libc := b.copy(strings.TrimSpace(b.run("gcc", "-print-file-name=libc.so.6").stdout))
	for _, job := range []struct {
		name    string
		command []string
	}{
		{"zsh", []string{"zsh", "-fc", `f() { local -a a; a=(${(s: :)1}); : ${a[2]}; }; repeat 1000 f "x y z"`}},
		{"python3.11", []string{"/usr/bin/python3.11", "-c",
			"import argparse, asyncio, json; [json.dumps(list(range(n))) for n in range(1000)]"}},
	} {
		command := slices.Concat([]string{"--", "env", "LD_LIBRARY_PATH=" + filepath.Dir(libc)}, job.command)
		stat := []string{b.utrace, "stat", "-e", libc + ":malloc", "--by", "stack", "-o-"}
		ours := medianOf(5, func() sample { return b.runWithMemory(slices.Concat(stat, command)...) })
		hits, whole := b.wholeStacks(b.run(slices.Concat(stat, []string{"-j"}, command)...).stdout)

		data := filepath.Join(b.newFolder(), "perf.data")
		var record time.Duration
		b.withPerfProbes(libc, []string{"malloc"}, func(events string) {
			perf := []string{"perf", "record", "--call-graph", "dwarf", "-e", events, "-o", data}
			record = b.medianRun(3, slices.Concat(perf, command)...).wall
		})
		perf := record + b.run("perf", "report", "--stdio", "-i", data).wall
		plainPerf := record + b.medianRun(3, "perf", "report", "--stdio", "--no-inline", "-i", data).wall
		written, err := os.Stat(data)
		b.check(err)
		recorded := strings.Count(b.run("perf", "script", "-F", "tid", "-G", "-i", data).stdout, "\n")
		b.check(os.Remove(data))

		b.figure(job.name+", calls of malloc", hits, "")
		b.figure(job.name+", utrace stat --by stack", milliseconds(ours.wall), "ms")
		b.figure(job.name+", perf record and report", milliseconds(perf), "ms")
		b.figure(job.name+", the same with --no-inline", milliseconds(plainPerf), "ms")
		b.figure(job.name+", perf's file", float64(written.Size())/1e6, "MB")
		b.figure(job.name+", hits that perf recorded", 100*float64(recorded)/hits, "%")
		b.atMost(job.name+", utrace / perf", ratio(ours.wall, perf), 0.5, "x")
		b.atMost(job.name+", utrace's memory", ours.peakMB, 100, "MB")
		b.atLeast(job.name+", hits with a whole stack", 100*whole/hits, 99, "%")
	}
}

func (b *bench) wholeStacks(report string) (hits, whole float64) {
	var event struct {
		Count  float64
		Groups []struct {
			Count float64
			Cut   string `json:"stack_cut"`
		}
	}
	b.check(json.Unmarshal([]byte(report), &event))
	for _, group := range event.Groups {
		if group.Cut == "" {
			whole += group.Count
		}
	}
	return event.Count, whole
}
