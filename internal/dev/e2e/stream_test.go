package e2e

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
)

const itemProbe = "samples:item n=$arg1 text=$arg2:string"

func TestPinnedThreadsTearNoSample(t *testing.T) {
	t.Parallel()
	eachLinkKind(t, func(t *testing.T, attach string) {
		rows, summary := traceJSON(t, attach, "--buffer", "32M", "-e", itemProbe, "--", buildSamples(t), "pinned")
		if len(rows) != 80000 || summary != (traceSummary{80000, 0}) {
			t.Fatalf("%d rows, %+v", len(rows), summary)
		}
		next := map[int]int{}
		for _, row := range rows {
			var n int
			if _, err := fmt.Sscan(fmt.Sprint(row.Args["n"]), &n); err != nil {
				t.Fatal(err)
			}
			if want := strings.Repeat(string(rune('a'+n%26)), n%150) + fmt.Sprint(n); row.Args["text"] != want || n%10000 != next[row.Tid] {
				t.Fatalf("torn or out of order: %+v", row)
			}
			next[row.Tid]++
		}
	})
}

func TestStrings(t *testing.T) {
	t.Parallel()
	eachLinkKind(t, func(t *testing.T, attach string) {
		program := buildSamples(t)
		for _, limit := range []int{256, 16384} {
			rows, _ := traceJSON(t, attach, fmt.Sprint("--strlen=", limit), "-e", itemProbe, "--", program, "texts")
			var got []string
			for _, row := range rows {
				got = append(got, fmt.Sprint(row.Args["text"], "|", row.Unavailable["text"], row.Truncated))
			}
			want := []string{
				"|[]", strings.Repeat("e", 256) + "|[]", strings.Repeat("l", limit) + "|[text]", "untouched|[]", "edge|[]",
				"<nil>|unreadable memory[]", "<nil>|null pointer[]", "=\x1b[2J\"\\,\n\\xff\u009bé|[]",
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("--strlen %d:\n%s", limit, diff)
			}
		}
	})
}

func TestNoFormatPassesControlCharacters(t *testing.T) {
	t.Parallel()
	program := buildSamples(t)
	for _, flags := range []string{"trace", "trace -j", "trace --format=csv", "stat", "stat -j", "stat -x;"} {
		left := run(t, append(strings.Fields(flags), "-o", "-", "-e", itemProbe, "--", program, "texts")...).mustSucceed(t)
		if strings.ContainsAny(left.Stdout, "\x1b\u009b") || !utf8.ValidString(left.Stdout) || !strings.Contains(left.Stdout, "[2J") {
			t.Errorf("%s: %q", flags, left.Stdout)
		}
	}
}

func TestCountAndSample(t *testing.T) {
	t.Parallel()
	program := buildSamples(t)
	for flags, want := range map[string][]string{"-n=3": {"-10", "-9", "-8"}, "--sample=400": {"-10", "390", "790"}} {
		rows, summary := traceJSON(t, flags, "-e", itemProbe, "--", program, "items", "1000")
		var got []string
		for _, row := range rows {
			got = append(got, fmt.Sprint(row.Args["n"]))
		}
		if !slices.Equal(got, want) || summary != (traceSummary{3, 0}) {
			t.Errorf("%s: %v, %+v", flags, got, summary)
		}
	}
}

// traceIntoPipe returns once the command has made all its hits, with nothing read.
func traceIntoPipe(t *testing.T, hits string) (*running, *os.File) {
	t.Helper()
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { reader.Close() })
	command := utraceCommand(t, "trace", "-j", "--buffer", "256K", "-e", itemProbe, "--", buildSamples(t), "items", hits)
	command.Stdout = writer
	tracer := startCommand(t, command)
	writer.Close()
	tracer.waitFor("finished")
	return tracer, reader
}

func TestStalledReaderLosesOnlyWhatIsReported(t *testing.T) {
	t.Parallel()
	tracer, reader := traceIntoPipe(t, "50000")
	text, err := io.ReadAll(reader)
	if err != nil {
		t.Fatal(err)
	}
	tracer.wait().mustSucceed(t)
	rows, summary := parseTrace(t, string(text))
	if int64(len(rows)) != summary.Events || summary.Lost == 0 || summary.Events+summary.Lost != 50000 {
		t.Errorf("%d rows, %+v", len(rows), summary)
	}
}

func TestGoneReaderStillGetsAnAccount(t *testing.T) {
	t.Parallel()
	for name, leave := range map[string]func(*running, *os.File){
		"closes the pipe": func(_ *running, pipe *os.File) { _, _ = bufio.NewReader(pipe).ReadString('\n'); pipe.Close() },
		"never reads":     func(tracer *running, _ *os.File) { tracer.signal(syscall.SIGTERM) },
	} {
		tracer, reader := traceIntoPipe(t, "50000")
		leave(tracer, reader)
		messages := strings.ReplaceAll(tracer.wait().Stderr, ",", "")
		var events, lost int
		_, _ = fmt.Sscanf(regexp.MustCompile(`\d+ events? \d+ lost`).FindString(messages), "%d events %d lost", &events, &lost)
		if events+lost != 50000 {
			t.Errorf("a reader that %s: %s", name, messages)
		}
	}
}

func TestSlowerAndTree(t *testing.T) {
	t.Parallel()
	program := buildSamples(t)
	rows, _ := traceJSON(t, "--slower", "30ms", "--raw", "-e", "samples:nap us=$arg1", "--", program, "naps")
	long := 0
	for _, row := range rows {
		if row.Duration < 30e6 {
			t.Errorf("too quick: %+v", row)
		}
		if fmt.Sprint(row.Args["us"]) == "30000" {
			long++
		}
	}
	if long != 2 {
		t.Errorf("%d long naps in %+v", long, rows)
	}

	tree := run(t, "trace", "--tree", "-e", "samples:naps,samples:nap us=$arg1", "--", program, "naps").mustSucceed(t).Stdout
	const columns = 55
	var got string
	for line := range strings.Lines(tree) {
		got += line[columns-1:]
	}
	if want := strings.Repeat("samples:naps {\n  samples:nap us=1\n  samples:nap us=30000\n} samples:naps\n", 2); got != want {
		t.Errorf("the tree is:\n%s", tree)
	}
}
