package main

import (
	"bufio"
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"utrace/internal/binary/index"
	"utrace/internal/dev/fixture"
)

func init() {
	benchmarks["scan"] = scan
	benchmarks["stream"] = stream
}

// scan times the listing of every marker on the system, with a warm page cache.
func scan(b *bench) {
	deep, flat := index.SystemFolders()
	find := `{ find ` + strings.Join(deep, " ") + ` -type f -print0; ` +
		`find ` + strings.Join(flat, " ") + ` -maxdepth 1 -type f -print0; }`
	b.run(b.utrace, "list")
	readelf := b.medianRun(3, "sh", "-c", find+` 2>/dev/null | xargs -0 readelf -n 2>/dev/null | grep -c NT_STAPSDT`)
	cold := b.medianRun(7, b.utrace, "list", "--no-cache")
	warm := b.medianRun(7, b.utrace, "list")
	if cold.stdout != warm.stdout {
		b.failf("the index changed the list")
	}
	b.figure("find | xargs readelf -n", milliseconds(readelf.wall), "ms")
	b.figure("utrace list --no-cache", milliseconds(cold.wall), "ms")
	b.figure("utrace list", milliseconds(warm.wall), "ms")
	b.atLeast("readelf / utrace, without the index", ratio(readelf.wall, cold.wall), 3, "x")
	b.atLeast("readelf / utrace, with the index", ratio(readelf.wall, warm.wall), 5, "x")
}

// stream traces a marker with an integer and a string to a file. The target is
// not the tracer's child, so the CPU time and the memory are the tracer's own.
func stream(b *bench) {
	const million = 1_000_000
	program := b.build(fixture.Program{Sources: []string{"bench/events.c"}, Flags: []string{"-O2"}})
	output := filepath.Join(b.folder, "events")
	measure := func(events int, tracer ...string) (s sample, lost float64) {
		target := b.command(program, strconv.Itoa(events))
		b.check(target.Start())
		// bpftrace ends only when its target has been reaped.
		go func() { _ = target.Wait() }()
		defer func() { _ = target.Process.Kill() }()
		s = b.runWithMemory(slices.Concat(tracer, []string{"-o", output, "-p", strconv.Itoa(target.Process.Pid)})...)
		return s, float64(events - b.countLinesWith(output, "path="))
	}
	utrace := []string{b.utrace, "trace", "-e", program + ":%request n=$arg1 path=$arg2:string"}
	ours, lost := measure(million, utrace...)
	longer, lostLonger := measure(10*million, utrace...)
	bpftrace, theirLoss := measure(million, "bpftrace", "-e",
		fmt.Sprintf(`usdt:%s:bench:request { printf("n=%%d path=%%s\n", arg0, str(arg1)); }`, program))

	b.figure("bpftrace, CPU an event", bpftrace.cpu.Seconds(), "µs")
	b.figure("bpftrace, lost of a million", theirLoss, "")
	b.atMost("utrace, CPU an event", ours.cpu.Seconds(), 1, "µs")
	b.atMost("utrace, lost of a million", lost, 0, "")
	b.atMost("utrace, memory", ours.peakMB, 50, "MB")
	b.figure("utrace, lost of ten million", lostLonger, "")
	// A tenth allows for where the garbage collector happens to stand.
	b.atMost("memory at ten million / at one million", longer.peakMB/ours.peakMB, 1.1, "x")
}

func (b *bench) countLinesWith(path, text string) (count int) {
	file, err := os.Open(path)
	b.check(err)
	defer file.Close()
	lines := bufio.NewScanner(file)
	for lines.Scan() {
		if bytes.Contains(lines.Bytes(), []byte(text)) {
			count++
		}
	}
	b.check(lines.Err())
	return count
}
