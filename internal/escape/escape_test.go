package escape

import (
	"testing"
)

func TestEveryByteIsJudgedAtEveryPlace(t *testing.T) {
	for c := range 256 {
		for place := range 17 {
			text, want := []byte("abcdefghijklmnopq"), 17
			if text[place] = byte(c); c < ' ' || c > '~' || c == '"' || c == '\\' {
				want = place
			}
			if got := PlainPrefix(text); got != want {
				t.Fatalf("%q is plain up to %d; want %d", text, got, want)
			}
		}
	}
}
