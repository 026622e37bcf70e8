package e2e

import (
	"io"
	"os"
	"testing"
	"time"
)

func TestOtherEndNoticesThatTheCommandClosedAPipe(t *testing.T) {
	t.Parallel()
	probe := buildState(t) + ":main"
	for _, c := range []struct {
		flags []string
		want  string
	}{
		{[]string{"stat"}, "word\n"},
		{[]string{"stat", "-r", "2"}, "word\nword\n"},
		{[]string{"trace", "-o", os.DevNull}, "word\n"},
	} {
		reader, writer, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		// The last run lasts until its input ends, which is after the pipe has.
		command := utraceCommand(t, append(c.flags, "-e", probe, "--", "sh", "-c", "echo word; exec >&- 3>&-; read line; :")...)
		command.Stdout, command.ExtraFiles = writer, []*os.File{writer}
		tracer := startCommand(t, command)
		_ = writer.Close()
		if c.want != "word\n" {
			tracer.send("end the first run\n")
		}
		_ = reader.SetReadDeadline(time.Now().Add(patience))
		if got, err := io.ReadAll(reader); err != nil || string(got) != c.want {
			t.Errorf("%s: read %q, %v", c.flags, got, err)
		}
		_ = reader.Close()
		tracer.finish().mustSucceed(t)
	}
}
