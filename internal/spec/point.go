package spec

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
)

// ParsePoint parses TARGET:POINT alone.
func ParsePoint(text string) (target string, point Point, err error) {
	probes, err := Parse(text)
	if err != nil {
		return "", Point{}, err
	}
	probe := probes[0]
	if len(probes) > 1 || probe.End != nil || len(probe.Values) > 0 || probe.Condition != nil {
		return "", Point{}, fmt.Errorf("%q: expected one TARGET:POINT and nothing more", text)
	}
	return probe.Target, probe.Point, nil
}

func (s *scanner) point() (Point, error) {
	switch {
	case s.take("%"):
		return s.marker()
	case s.sees("0x") || s.sees("0X"):
		address, err := s.unsigned("an address")
		return Point{Kind: Address, Offset: address, Return: s.takeWord("%return")}, err
	}
	name, err := s.functionName()
	if err != nil {
		return Point{}, err
	}
	if name.Text == "" {
		return Point{}, s.expected("a function, FILE:LINE, 0xADDRESS or %MARKER")
	}
	point := Point{Name: name}
	if s.take("@") {
		s.take("@") // of a default version
		file, err := s.word(s.atFileEnd)
		if err != nil {
			return Point{}, err
		}
		point.File = file.Text
		if point.File == "" {
			return Point{}, s.expected("a source file or a symbol version after @")
		}
	}
	err = s.suffix(&point)
	return point, err
}

func (s *scanner) atFileEnd() bool {
	rest := s.rest()
	return s.sees(":") || s.sees(";") || s.sees("%") || s.seesSpan() ||
		len(rest) > 1 && rest[0] == '+' && isDigit(rest[1])
}

// suffix reads what follows a function's name.
func (s *scanner) suffix(point *Point) (err error) {
	switch {
	case s.takeWord("%return"):
		point.Return = true
	case s.sees("%"):
		return s.expected("%return")
	case s.take("+"):
		point.Kind = FunctionOffset
		point.Offset, err = s.unsigned("an offset in bytes")
	case s.take(":"):
		point.Kind = Line
		start := s.position
		line, err := strconv.ParseInt(s.takeWhile(isDigit), 10, 32)
		if err != nil {
			s.position = start
			return fmt.Errorf("%w; a marker is written %%PROVIDER:NAME", s.expected("a line number"))
		}
		point.Line = int(line)
	case s.take(";"):
		point.Kind = MatchingLines
		if point.Source, err = s.word(s.seesSpan); err == nil && point.Source.Text == "" {
			return s.expected("a pattern for source lines")
		}
	}
	return err
}

func (s *scanner) marker() (Point, error) {
	stop := func() bool { return s.sees(":") || s.sees("%") || s.seesSpan() }
	point := Point{Kind: Marker}
	var err error
	if point.Name, err = s.word(stop); err == nil && s.take(":") {
		point.Provider = point.Name
		point.Name, err = s.word(stop)
	}
	switch {
	case err != nil:
		return Point{}, err
	case point.Name.Text == "":
		return Point{}, s.expected("a marker's name")
	case s.sees("%return"):
		return Point{}, errors.New("a marker has no %return; time it to another point with POINT..POINT")
	}
	return point, nil
}

// unsigned reads a decimal or 0x number; a leading zero does not make it octal.
func (s *scanner) unsigned(what string) (uint64, error) {
	start, base := s.position, 10
	if s.take("0x") || s.take("0X") {
		base = 16
	}
	number, err := strconv.ParseUint(s.takeWhile(isIdentifier), base, 64)
	if err != nil {
		s.position = start
		return 0, s.expected(what)
	}
	return number, nil
}

// NamesFile reports whether Name ends as a source file does. Go's main.c could
// still be a function, and a header may have no extension.
func (p Point) NamesFile() bool {
	extensions := []string{
		".c", ".h", ".cc", ".cpp", ".cxx", ".c++", ".hh", ".hpp", ".hxx", ".tcc", ".inc", ".inl", ".def",
		".rs", ".go", ".s", ".asm", ".y", ".l", ".m", ".zig",
	}
	return slices.Contains(extensions, strings.ToLower(path.Ext(p.Name.Text)))
}
