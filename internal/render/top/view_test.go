package top

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"

	"utrace/internal/fetch"
	"utrace/internal/reason"
	"utrace/internal/result"
)

func TestKeysAsTerminalsSendThem(t *testing.T) {
	got := parseKeys("\x1b[A\x1bOB\x1b[6~\x1b[1;5Pé\r\x7f\x1a\x1b")
	if want := []key{keyUp, keyDown, keyPageDown, 'é', keyEnter, keyBackspace, keySuspend, keyEscape}; !slices.Equal(got, want) {
		t.Errorf("keys %v, want %v", got, want)
	}
}

func TestRatesAreThoseOfEachInterval(t *testing.T) {
	at := func(elapsed time.Duration, count uint64) *result.Snapshot {
		return &result.Snapshot{Elapsed: elapsed, Events: []result.Event{{Name: "app:f", Count: count}}}
	}
	m := newModel("app", at(0, 0))
	m.update(at(time.Second, 800))
	m.update(at(2*time.Second, 800))
	m.update(at(4*time.Second, 802))
	m.update(at(4500*time.Millisecond, 1002))
	if got, want := strings.Fields(m.view(80, 5)[2].text), []string{"400/s", "1,002", "█", "▁▄", "app:f"}; !slices.Equal(got, want) {
		t.Errorf("the row is %q, want %q", got, want)
	}
}

func TestAnyKeysOnAnyScreenGiveSafeLinesThatFit(t *testing.T) {
	text := rapid.OneOf(rapid.String(), rapid.Just("\x1b[2J\n\xff"))
	event := rapid.Custom(func(t *rapid.T) result.Event {
		e := result.Event{Name: text.Draw(t, "name"), Status: result.Partial, Reasons: []reason.Reason{reason.KernelRefused.Because(text.Draw(t, "reason"))}, Count: 1}
		if rapid.Bool().Draw(t, "timed") {
			e.Latency = &result.Latency{}
			e.Latency.Add(rapid.Uint64Max(1<<40).Draw(t, "duration"), 500)
		}
		stack := &result.Stack{Cut: "too deep"}
		for _, name := range rapid.SliceOfN(text, 0, 3).Draw(t, "frames") {
			stack.Frames = append(stack.Frames, &result.Frame{Function: name})
		}
		e.Groups = []result.Group{{Count: 1, Stack: stack, Values: []result.Value{{Name: "s", Kind: fetch.String, Text: []byte(e.Name)}}}}
		return e
	})
	keys := rapid.SampledFrom(parseKeys("\x1b[A\x1b[B\x1b[D\x1b[5~\x1b[6~\x1b[F\r\r\x7fsrp/a\x1b"))
	rapid.Check(t, func(t *rapid.T) {
		m := newModel(text.Draw(t, "target"), &result.Snapshot{Events: rapid.SliceOfN(event, 1, 30).Draw(t, "events"), Notes: []string{"\a"}})
		for _, k := range rapid.SliceOf(keys).Draw(t, "keys") {
			m.press(k)
			width, height := rapid.IntRange(1, 150).Draw(t, "width"), rapid.IntRange(1, 40).Draw(t, "height")
			lines := m.view(width, height)
			if len(lines) != height || slices.ContainsFunc(lines, func(l line) bool {
				return utf8.RuneCountInString(l.text) > width || strings.ContainsFunc(l.text, unicode.IsControl)
			}) {
				t.Fatalf("on %dx%d: %q", width, height, lines)
			}
			rows, _ := m.visible()
			if height > 4 && len(rows) > 0 && m.open == noEvent && !slices.ContainsFunc(lines, func(l line) bool { return l.style == reversed }) {
				t.Fatalf("the selected row is off the screen: %q", lines)
			}
		}
	})
}

func TestCallsThatNeverFinishAreShown(t *testing.T) {
	event := result.Event{Name: "app:f", Count: 7, Latency: &result.Latency{Unfinished: 7}}
	m := newModel("app", &result.Snapshot{Events: []result.Event{event}})
	m.press(keyEnter)
	if screen := fmt.Sprint(m.view(80, 24)); !strings.Contains(screen, "unfinished 7") {
		t.Error(screen)
	}
}
