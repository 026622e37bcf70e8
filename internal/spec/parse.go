package spec

import (
	"errors"
	"fmt"
	"strings"
)

// perf's names for groups of events.
const (
	markerGroup = "sdt_"
	probeGroup  = "probe_"
)

// ErrNoTarget is wrapped by the error for a probe that does not name its file.
var ErrNoTarget = errors.New("a probe starts with its file, as in libc:malloc")

// Parse parses one comma-separated list of probes.
func Parse(text string) ([]Probe, error) {
	if len(text) > MaxText {
		return nil, fmt.Errorf("the probe text is longer than %d bytes", MaxText)
	}
	if strings.IndexByte(text, 0) >= 0 {
		return nil, errors.New("the probe text holds a NUL byte")
	}
	var probes []Probe
	s := scanner{text: text}
	for {
		s.takeWhile(func(c byte) bool { return c == ',' || isSpace(c) })
		if s.position == len(text) {
			break
		}
		start := s.position
		probe, err := s.probe()
		if errors.Is(err, ErrNoTarget) && len(probes) > 0 {
			err = fmt.Errorf("%w; a comma starts a new probe, and spaces part values", err)
		}
		if err != nil && strings.Contains(text[start:s.position], ";") && strings.Contains(text[start:s.position], " ") {
			err = fmt.Errorf(`%w; a space ends a pattern, unless that is quoted, as in f;"a = b"`, err)
		}
		if err != nil {
			const shown = 200
			return nil, fmt.Errorf("probe %.*q: %w", shown, text[start:], err)
		}
		probes = append(probes, probe)
	}
	if len(probes) == 0 {
		return nil, errors.New("the probe is empty; expected TARGET:POINT, as in libc:malloc")
	}
	return probes, nil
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
	if probe.Head = s.text[start:s.position]; !s.atWordEnd() {
		return Probe{}, s.expected("a space or the end of the probe")
	}
	for s.skipSpace(); !s.atProbeEnd(); s.skipSpace() {
		if s.takeWord("if") {
			probe.Condition, err = s.condition(probe.Values)
			return probe, err
		}
		value, err := s.namedValue()
		if err != nil {
			return Probe{}, err
		}
		if probe.Values = append(probe.Values, value); len(probe.Values) > MaxValues {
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

func (s *scanner) targetAndPoint(probe *Probe) (err error) {
	start := s.position
	if s.take("%") {
		if s.take(markerGroup) {
			probe.Group = markerGroup
		}
		probe.Point, err = s.marker()
		return err
	}
	target, err := s.word(func() bool { return s.sees(":") })
	if err != nil {
		return err
	}
	if target.Text == "" || s.sees("::") || !s.take(":") {
		return ErrNoTarget
	}
	probe.Target = target.Text
	if typed := s.text[start:]; !strings.Contains(target.Text, "/") {
		if strings.HasPrefix(typed, markerGroup) && !s.sees("%") {
			s.position = start + len(markerGroup)
			probe.Target, probe.Group = "", markerGroup
			probe.Point, err = s.marker()
			return err
		}
		if strings.HasPrefix(typed, probeGroup) && len(target.Text) > len(probeGroup) {
			probe.Target, probe.Group = target.Text[len(probeGroup):], probeGroup
		}
	}
	probe.Point, err = s.point()
	// perf names the event for FUNC%return so.
	if name, ok := strings.CutSuffix(probe.Point.Name.Text, "__return"); ok && name != "" && probe.Group == probeGroup && probe.Point.Kind == Function && !probe.Point.Name.IsGlob() {
		probe.Point.Name, probe.Point.Return = Exactly(name), true
	}
	return err
}
