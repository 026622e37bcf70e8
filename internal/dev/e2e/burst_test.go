package e2e

import (
	"bytes"
	"io"
	"strings"
	"syscall"
	"testing"
)

// A reader that takes nothing stands for the slowest formatting there can be.
func TestABurstWaitsInMemory(t *testing.T) {
	t.Parallel()
	program := buildBooks(t)
	reader, writer := fullPipe(t)
	command := utraceCommand(t, "trace", "-j", "-e", program+":item n=$arg1 text=$arg2:string", "--", program, "serve")
	command.Stdout = writer
	tracing := startCommand(t, command)
	writer.Close()
	// Each part fits the ring, and is made once the ring has been emptied.
	const parts, part = 8, 50000
	for made := 1; made <= parts; made++ {
		tracing.send("50000\n")
		eventually(t, "the hits", func() bool { return strings.Count(tracing.Stderr.String(), "made") == made })
		eventually(t, "the ring to be emptied", func() bool { return unreadInRing(t, tracing.Pid) < 1<<20 })
	}
	tracing.Stdin.Close()
	text, _ := io.ReadAll(reader)
	tracing.wait().mustSucceed(t)
	_, summary := parseTrace(t, string(text[bytes.LastIndex(text, []byte(`{"summary"`)):]))
	if lines := bytes.Count(text, []byte("\n")); lines != parts*part+1 || summary != (traceSummary{parts * part, 0}) {
		t.Errorf("%d lines, %+v", lines, summary)
	}
}

func TestAReaderThatComesAfterTheEndDoesNoHarm(t *testing.T) {
	t.Parallel()
	program := buildBooks(t)
	reader, writer := fullPipe(t)
	command := utraceCommand(t, "trace", "-j", "-e", program+":item n=$arg1",
		"--", "sh", "-c", `trap '' INT; exec "$0" serve >/dev/null`, program)
	command.Stdout = writer
	tracing := startCommand(t, command)
	writer.Close()
	tracing.send("5000\n")
	tracing.waitFor("made 5000")
	tracing.signal(syscall.SIGINT)
	tracing.waitFor("5,000 lost")
	eventually(t, "the ring to be closed", func() bool { return len(mapsOf(t, tracing.Pid)) == 0 })

	// The write that was given up on ends now.
	go func() { _, _ = io.Copy(io.Discard, reader) }()
	eventually(t, "the write to end", func() bool { return !isWritingOutput(tracing.Pid) })
	tracing.send("7\n")
	if left := tracing.finish(); left.Status != 0 || !strings.Contains(left.Stderr, "made 7") {
		t.Errorf("exit status %d:\n%.2000s", left.Status, left.Stderr)
	}
}
