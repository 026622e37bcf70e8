package spec

import (
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ParseFile reads one list of probes from each line. Blank lines and # comments
// are passed over. Errors, and each probe's Origin, start with name and the line.
func ParseFile(name string, file io.Reader) ([]Probe, error) {
	decoded := transform.NewReader(file, unicode.BOMOverride(transform.Nop))
	text, err := io.ReadAll(io.LimitReader(decoded, MaxText+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", name, err)
	case len(text) > MaxText:
		return nil, fmt.Errorf("%s is longer than %d bytes", name, MaxText)
	}
	probes, err := parseLines(name, string(text))
	if err == nil && len(probes) == 0 {
		return nil, fmt.Errorf("%s holds no probes", name)
	}
	return probes, err
}

func parseLines(name, text string) ([]Probe, error) {
	var all []Probe
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	for i, line := range strings.Split(text, "\n") {
		probes, err := (&scanner{text: line, comments: true}).probes()
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", name, i+1, err)
		}
		for _, probe := range probes {
			probe.Origin = fmt.Sprintf("%s:%d", name, i+1)
			all = append(all, probe)
		}
	}
	return all, nil
}
