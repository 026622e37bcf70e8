package main

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// sample is one run of a command. cpu and peakMB cover its children too.
type sample struct {
	wall, cpu      time.Duration
	stdout, stderr string
	// peakMB is set only by runWithMemory.
	peakMB float64
}

func (b *bench) command(words ...string) *exec.Cmd {
	command := exec.CommandContext(b.ctx, words[0], words[1:]...)
	command.Dir = b.folder
	command.Env = append(command.Environ(), "HOME="+b.folder, "XDG_CACHE_HOME=", "DEBUGINFOD_URLS=", "LC_ALL=C")
	command.WaitDelay = time.Second
	return command
}

// run times a command, which must succeed.
func (b *bench) run(words ...string) sample {
	var stdout, stderr strings.Builder
	command := b.command(words...)
	command.Stdout, command.Stderr = &stdout, &stderr
	began := time.Now()
	err := command.Run()
	wall := time.Since(began)
	if err != nil {
		b.failf("%.300s: %w\n%.2000s", command, err, &stderr)
	}
	cpu := command.ProcessState.UserTime() + command.ProcessState.SystemTime()
	return sample{wall: wall, cpu: cpu, stdout: stdout.String(), stderr: stderr.String()}
}

// runWithMemory goes through GNU time, because the peak of a direct child would
// start at this process's own.
func (b *bench) runWithMemory(words ...string) sample {
	path := filepath.Join(b.folder, "peak")
	s := b.run(slices.Concat([]string{"/usr/bin/time", "-f", "%M", "-o", path}, words)...)
	text, err := os.ReadFile(path)
	b.check(err)
	kibibytes, err := strconv.ParseFloat(strings.TrimSpace(string(text)), 64)
	b.check(err)
	s.peakMB = kibibytes * 1024 / 1e6
	return s
}

// medianRun runs a command several times and returns the run of median wall time.
func (b *bench) medianRun(times int, words ...string) sample {
	return medianOf(times, func() sample { return b.run(words...) })
}

func medianOf(times int, measure func() sample) sample {
	samples := make([]sample, times)
	for i := range samples {
		samples[i] = measure()
	}
	slices.SortFunc(samples, func(a, b sample) int { return cmp.Compare(a.wall, b.wall) })
	return samples[times/2]
}
