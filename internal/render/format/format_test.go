package format

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"utrace/internal/render"
	"utrace/internal/result"
)

func TestEachFormatWritesForItsCommands(t *testing.T) {
	stack := &result.Stack{Frames: []*result.Frame{{Function: "f"}}}
	for _, f := range all {
		if f.Commands&(Stat|Top) != 0 {
			const note = "a note on the run"
			event := result.Event{Name: "app:f", Status: result.OK, Count: 1, Groups: []result.Group{{Stack: stack, Count: 1}}}
			stat := render.Stat{Snapshot: &result.Snapshot{Events: []result.Event{event}, Notes: []string{note}}}
			var out bytes.Buffer
			if err := f.WriteEvents(&out, stat, Options{}); err != nil || out.Len() == 0 {
				t.Errorf("%s wrote no events: %v", f.Name, err)
			}
			if err := f.WriteFooter(&out, stat); err != nil {
				t.Error(err)
			}
			if n := strings.Count(out.String()+strings.Join(f.Omitted(stat.Snapshot), "\n"), note); n != 1 {
				t.Errorf("%s shows the run's note %d times", f.Name, n)
			}
		}
		if f.Commands&Trace != 0 {
			writer := f.NewHitWriter(Stream{})
			if out := writer.AppendHit(writer.AppendStart(nil), &result.Hit{Event: "app:f"}); !bytes.Contains(out, []byte("app:f")) {
				t.Errorf("%s wrote a hit as %q", f.Name, out)
			}
		}
	}
}

func TestACommandRefusesTheFormatsOfOthers(t *testing.T) {
	if f, err := Stat.Find("pprof"); err != nil || f.Name != "pprof" {
		t.Errorf("%v, %v", f, err)
	}
	if _, err := Trace.Find("pprof"); err == nil || !strings.Contains(err.Error(), "table, json, csv, perfetto") {
		t.Error(err)
	}
}

func TestTheManualNamesEachFormat(t *testing.T) {
	page, err := os.ReadFile("../../../docs/output.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range all {
		if !bytes.Contains(page, []byte("`"+f.Name+"`")) {
			t.Errorf("docs/output.md lacks %s", f.Name)
		}
	}
}
