package spec

import (
	"errors"
	"fmt"
	"strings"
)

// Parse parses one list of probes, parted by commas. Where the text makes no
// sense so, each of its lines may be such a list.
func Parse(text string) ([]Probe, error) {
	if len(text) > MaxText {
		return nil, fmt.Errorf("the probe text is longer than %d bytes", MaxText)
	}
	probes, err := (&scanner{text: text}).probes()
	if err != nil && strings.Contains(strings.TrimSpace(text), "\n") {
		if byLine, failure := parseLines("-e", text); failure == nil {
			probes, err = byLine, nil
		}
	}
	if err == nil && len(probes) == 0 {
		return nil, errors.New("the probe is empty; expected TARGET:POINT, as in libc:malloc")
	}
	return probes, err
}

func (s *scanner) probes() ([]Probe, error) {
	if strings.IndexByte(s.text, 0) >= 0 {
		return nil, errors.New("the probe text holds a NUL byte")
	}
	var probes []Probe
	for {
		for s.skipSpace(); s.take(","); {
			s.skipSpace()
		}
		if s.position == len(s.text) {
			return probes, nil
		}
		start := s.position
		probe, err := s.probe()
		if err != nil {
			const shown = 200
			return nil, fmt.Errorf("probe %.*q: %w", shown, s.text[start:], withAdvice(err, s.text[start:]))
		}
		probe.Text = strings.TrimSpace(s.text[start:s.position])
		if last := len(probes) - 1; last >= 0 {
			probe.FollowsValues = len(probes[last].Values) > 0 && probes[last].Condition == nil
		}
		probes = append(probes, probe)
	}
}

func (s *scanner) probe() (Probe, error) {
	start := s.position
	probe := Probe{Name: s.eventName()}
	err := s.targetAndPoint(&probe)
	if err != nil {
		return Probe{}, err
	}
	if s.take("..") {
		end, err := s.point()
		if err != nil {
			return Probe{}, err
		}
		probe.End = &end
	}
	if !s.atWordEnd() {
		return Probe{}, s.expected("a space or the end of the probe")
	}
	probe.Head = s.text[start:s.position]
	for s.skipSpace(); !s.atProbeEnd(); s.skipSpace() {
		if s.takeWord("if") {
			probe.Condition, err = s.condition(probe.Values)
			return probe, err
		}
		value, err := s.namedValue(probe.Values)
		if err != nil {
			return Probe{}, err
		}
		probe.Values = append(probe.Values, value)
		if len(probe.Values) > MaxValues {
			return Probe{}, fmt.Errorf("more than %d values", MaxValues)
		}
	}
	return probe, nil
}

// eventName takes "NAME=" if it is there.
func (s *scanner) eventName() string {
	start := s.position
	name := s.takeWhile(func(c byte) bool { return isIdentifier(c) || c == '-' || c == '.' })
	if name != "" && s.take("=") {
		return name
	}
	s.position = start
	return ""
}
