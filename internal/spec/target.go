package spec

import "strings"

// perf's names for groups of events.
const (
	markerGroup = "sdt_"
	probeGroup  = "probe_"
)

// InProgram reports whether the probe is for the program of the command or of
// the traced processes, as it names no file.
func (p *Probe) InProgram() bool { return p.Target == "" && p.Point.Kind != Marker }

func (s *scanner) targetAndPoint(probe *Probe) (err error) {
	start := s.position
	if s.take("%") {
		if s.take(markerGroup) {
			probe.Group = markerGroup
		}
		probe.Point, err = s.marker()
		return err
	}
	target, found := s.target()
	if !found {
		s.position = start
		probe.Point, err = s.point()
		return err
	}
	probe.Target = target.Text
	if target.IsGlob() {
		probe.TargetGlob = target
	}
	if typed := s.text[start:]; !strings.Contains(target.Text, "/") {
		if strings.HasPrefix(typed, markerGroup) && !s.sees("%") {
			s.position = start + len(markerGroup)
			probe.Target, probe.TargetGlob, probe.Group = "", Pattern{}, markerGroup
			probe.Point, err = s.marker()
			return err
		}
		if strings.HasPrefix(typed, probeGroup) && len(target.Text) > len(probeGroup) {
			probe.Target, probe.Group = target.Text[len(probeGroup):], probeGroup
		}
	}
	probe.Point, err = s.point()
	if point := &probe.Point; probe.Group == probeGroup && point.Kind == Function && !point.Name.IsGlob() {
		// perf names the event for FUNC%return so.
		if name, ok := strings.CutSuffix(point.Name.Text, "__return"); ok && name != "" {
			point.Name, point.Return = Exactly(name), true
		}
	}
	return err
}

// target takes "TARGET:" if the probe starts so. The first colon may instead be
// that of a C++ name, of a line number, or of the marker that ends a span.
func (s *scanner) target() (target Pattern, found bool) {
	start := s.position
	target, err := s.word(func() bool { return s.sees(":") })
	typed := s.text[start:s.position]
	if err == nil && s.atWordEnd() && isPath(typed) && !strings.Contains(typed, ";") {
		// A path alone is no probe, so the space or comma is part of it.
		if more, _, found := strings.Cut(s.rest(), ":"); found && !strings.ContainsAny(more, "\r\n") {
			target = Exactly(target.Text + more)
			s.position += len(more)
		}
	}
	if err != nil || target.Text == "" || s.sees("::") || !s.take(":") {
		return Pattern{}, false
	}
	ahead := *s
	isLine := ahead.takeWhile(isDigit) != "" && (ahead.atWordEnd() || ahead.sees(".."))
	endsSpan := strings.Contains(typed, "..%") && !strings.ContainsAny(typed, `"'\/`)
	return target, !isLine && !endsSpan
}

func isPath(text string) bool {
	folder, _, found := strings.Cut(text, "/")
	return found && (folder == "" || folder == "." || folder == ".." || folder == "~")
}
