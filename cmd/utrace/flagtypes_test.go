package main

import (
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestTimesAsTyped(t *testing.T) {
	const day = 24 * time.Hour
	for text, want := range map[string]time.Duration{
		"1d": day, "2 days": 2 * day, "1w": 7 * day, "1d12h": 36 * time.Hour, "1h 30m": 90 * time.Minute, "1m30": 90 * time.Second,
		"5min": 5 * time.Minute, "10 secs": 10 * time.Second, "10S": 10 * time.Second, "0.5": 500 * time.Millisecond,
		"20µs": 20 * time.Microsecond, "20μs": 20 * time.Microsecond, "3ms": 3 * time.Millisecond, "7\r": 7 * time.Second,
		"": 0, "0": 0, "-1s": 0, "−1s": 0, "1,5s": 0, "1:30": 0, "1.2.3s": 0, "1y": 0, "s": 0, "999999999d": 0,
	} {
		var got time.Duration
		if err := (&durationFlag{&got, "s"}).Set(text); got != want || (err == nil) != (want > 0) {
			t.Errorf("%q gives %v, %v; want %v", text, got, err, want)
		}
	}
}

func TestTimesAsGoPrintsThem(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := time.Duration(rapid.Int64Range(1, 1<<52).Draw(t, "nanoseconds"))
		var got time.Duration
		if err := (&durationFlag{&got, ""}).Set(want.String()); got != want {
			t.Fatalf("%v gives %v, %v", want, got, err)
		}
	})
}

func TestSizesAsTyped(t *testing.T) {
	for text, want := range map[string]int{
		"64k": 64 << 10, "16 MiB": 16 << 20, "1.5M": 3 << 19, "1G": 1 << 30, "10,000": 10000, "1_000": 1000, "1e6": 1000000,
		"": 0, "0": 0, "1.5": 0, "1,5M": 0, "2G": 0, "-1": 0, "nan": 0, "inf": 0, "M": 0,
	} {
		var got int
		if err := (&sizeFlag{&got, 1 << 30}).Set(text); got != want || (err == nil) != (want > 0) {
			t.Errorf("%q gives %v, %v; want %v", text, got, err, want)
		}
	}
}

func TestKeysAndPercentagesAsTyped(t *testing.T) {
	var keys keysFlag
	if err := keys.Set("PID, comm"); err != nil || !slices.Equal(keys, keysFlag{"pid", "comm"}) {
		t.Errorf("the keys are %q", keys)
	}
	var percent percentFlag
	if err := percent.Set("2.5 %"); percent != 2.5 {
		t.Errorf("the percentage is %v, %v", percent, err)
	}
}

func TestWrongDashesAreNamed(t *testing.T) {
	for line, want := range map[string]string{
		"-latency -e x": "--latency", "-e x -duration 5s": "--duration", "-output f": "--output", "-e x —latency app": "--latency",
		"–e x": "write -e", "-e x –by=pid": "--by=pid", "-e x — app": "write --,",
		"-e x --latency -- gcc -user": "", "-e x gcc -output –e": "", "-ja -ex": "",
	} {
		flags, _ := statCommand.flagSet()
		args := strings.Fields(line)
		_ = flags.Parse(args)
		if err := checkDashes(flags, args); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v; want %q", line, err, want)
		}
	}
}
