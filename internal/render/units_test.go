package render

import (
	"testing"
	"time"
)

func TestUnits(t *testing.T) {
	for want, got := range map[string]string{
		"999ns": FormatDuration(999), "1.00us": FormatDuration(1000), "1.00ms": FormatDuration(999_600), "10.0s": FormatDuration(9_996e6),
		"7200s": FormatDuration(7200e9), "1,234,567": FormatCount(1234567), "0/s": FormatRate(0, 0), "2.50k/s": FormatRate(5000, 2*time.Second),
	} {
		if got != want {
			t.Errorf("got %s; want %s", got, want)
		}
	}
}
