package spec

import (
	"fmt"
	"strconv"
	"strings"
)

// scanner is a position in one list of probes.
type scanner struct {
	text     string
	position int
	// comments lets a # after a space end the text.
	comments bool
	// operands counts those of the current value, and ternaries its open "?".
	operands, ternaries int
}

func (s *scanner) rest() string { return s.text[s.position:] }

func (s *scanner) sees(prefix string) bool { return strings.HasPrefix(s.rest(), prefix) }

// peek returns 0 at the end of the text.
func (s *scanner) peek() byte {
	if s.position == len(s.text) {
		return 0
	}
	return s.text[s.position]
}

func (s *scanner) take(prefix string) bool {
	found := s.sees(prefix)
	if found {
		s.position += len(prefix)
	}
	return found
}

func (s *scanner) takeWhile(accept func(byte) bool) string {
	start := s.position
	for s.position < len(s.text) && accept(s.text[s.position]) {
		s.position++
	}
	return s.text[start:s.position]
}

// takeWord takes word if no more letters follow it.
func (s *scanner) takeWord(word string) bool {
	found := startsWithWord(s.rest(), word)
	if found {
		s.position += len(word)
	}
	return found
}

func (s *scanner) skipSpace() {
	start := s.position
	s.takeWhile(isSpace)
	if s.comments && s.sees("#") && (s.position > start || start == 0) {
		s.text = s.text[:s.position]
	}
}

// close takes the bracket that ends a group, and any space before it.
func (s *scanner) close(bracket string) error {
	s.skipSpace()
	if !s.take(bracket) {
		return s.expected(strconv.Quote(bracket))
	}
	return nil
}

func (s *scanner) atProbeEnd() bool { return s.position == len(s.text) || s.peek() == ',' }

func (s *scanner) atWordEnd() bool { return s.atProbeEnd() || isSpace(s.peek()) }

// expected is the error for text that does not go on as it must.
func (s *scanner) expected(what string) error {
	const shown = 24
	if s.position == len(s.text) {
		return fmt.Errorf("expected %s at the end", what)
	}
	return fmt.Errorf("expected %s at %.*q", what, shown, s.rest())
}

func startsWithWord(text, word string) bool {
	rest, found := strings.CutPrefix(text, word)
	return found && (rest == "" || !isIdentifier(rest[0]))
}

func isSpace(c byte) bool { return c == ' ' || c == '\t' || c == '\n' || c == '\r' }

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

func isIdentifier(c byte) bool {
	return c == '_' || isDigit(c) || c|0x20 >= 'a' && c|0x20 <= 'z' || c >= 0x80
}
