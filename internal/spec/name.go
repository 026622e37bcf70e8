package spec

import (
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
)

// nameBuilder collects a name both as text and as a glob.
type nameBuilder struct {
	text, glob []byte
	wild       bool
}

func (n *nameBuilder) plain(text string) {
	n.text = append(n.text, text...)
	n.glob = append(n.glob, text...)
	n.wild = n.wild || text[0] == '*' || text[0] == '?' || text[0] == '[' || text[len(text)-1] == '*'
}

func (n *nameBuilder) literal(c byte) {
	if strings.IndexByte(globCharacters+`\`, c) >= 0 {
		n.glob = append(n.glob, '\\')
	}
	n.text, n.glob = append(n.text, c), append(n.glob, c)
}

func (n *nameBuilder) pattern() Pattern {
	if !n.wild {
		return Exactly(string(n.text))
	}
	return Pattern{string(n.text), string(n.glob)}
}

// word reads up to a space, a comma or the place where stop holds. Quotes and
// backslashes keep those from ending it; wildcards in quotes stay live.
func (s *scanner) word(stop func() bool) (Pattern, error) {
	var name nameBuilder
	for !s.atWordEnd() && !stop() {
		if err := s.character(&name); err != nil {
			return Pattern{}, err
		}
	}
	return name.pattern(), nil
}

// character moves one character, escape or quotation into name.
func (s *scanner) character(name *nameBuilder) error {
	quote := s.peek()
	if quote != '"' && quote != '\'' {
		return s.unquotedCharacter(name)
	}
	for s.position++; s.position < len(s.text); {
		if s.peek() == quote {
			s.position++
			return nil
		}
		if err := s.unquotedCharacter(name); err != nil {
			return err
		}
	}
	return fmt.Errorf("the quote %c is not closed", quote)
}

func (s *scanner) unquotedCharacter(name *nameBuilder) error {
	switch {
	case len(name.text) >= MaxName:
		return fmt.Errorf("a name is longer than %d bytes", MaxName)
	case !s.take(`\`):
		name.plain(s.rest()[:1])
	case s.position == len(s.text):
		return errors.New("nothing follows the last backslash")
	case s.peek() == 'x' && len(s.rest()) > 2 && isHex(s.rest()[1:3]):
		code, _ := hex.DecodeString(s.rest()[1:3])
		name.literal(code[0])
		s.position += 2
	default:
		name.literal(s.peek())
	}
	s.position++
	return nil
}

func isHex(text string) bool { return strings.Trim(text, "0123456789abcdefABCDEF") == "" }

// functionName reads a name as C, C++, Rust or Go spell it: brackets nest, and
// whatever they hold belongs to the name.
func (s *scanner) functionName() (Pattern, error) {
	const usual = 128
	name := nameBuilder{text: make([]byte, 0, usual), glob: make([]byte, 0, usual)}
	var open []byte
	start := s.position
	for s.position < len(s.text) {
		if token := s.nameToken(name.text); token != "" {
			name.plain(token)
			s.position += len(token)
			continue
		}
		if len(open) == 0 && s.atNameEnd(s.text[start:s.position]) {
			break
		}
		// In brackets an apostrophe is a Rust lifetime, not a quote.
		read := s.character
		if len(open) > 0 && s.peek() == '\'' {
			read = s.unquotedCharacter
		}
		open = nest(open, s.peek())
		if err := read(&name); err != nil {
			return Pattern{}, err
		}
	}
	if len(open) > 0 && (!name.wild || strings.ContainsAny(string(name.text), " ,")) {
		return Pattern{}, fmt.Errorf("the bracket %c is not closed; put the name in quotes if that is meant", open[0])
	}
	return name.pattern(), nil
}

func nest(open []byte, c byte) []byte {
	const openers, closers = "([<{", ")]>}"
	if strings.IndexByte(openers, c) >= 0 {
		return append(open, c)
	}
	if i := strings.IndexByte(closers, c); i >= 0 && len(open) > 0 && open[len(open)-1] == openers[i] {
		return open[:len(open)-1]
	}
	return open
}

func (s *scanner) atNameEnd(typed string) bool {
	switch s.peek() {
	case '@', ':', '+', ';':
		return true
	case '%':
		return !isGoEscape(s.rest())
	case '.':
		return s.seesSpan() && !isUnfinishedRustSymbol(typed)
	}
	return s.atWordEnd()
}

// seesSpan tells the ".." of a span from that of a relative path.
func (s *scanner) seesSpan() bool { return s.sees("..") && !s.sees("../") }

// isGoEscape recognises the "%2e" that Go writes for a dot in a package's name.
func isGoEscape(text string) bool { return len(text) > 1 && isDigit(text[1]) }

// isUnfinishedRustSymbol recognises legacy mangling, which writes ".." for "::".
func isUnfinishedRustSymbol(text string) bool {
	const hashSize = len("17h0123456789abcdefE")
	finished := len(text) > hashSize && strings.HasPrefix(text[len(text)-hashSize:], "17h")
	return strings.HasPrefix(text, "_ZN") && strings.Contains(text, "$") && !finished
}

// nameToken returns the text ahead if it belongs to the name although it holds
// brackets, spaces or other punctuation.
func (s *scanner) nameToken(name []byte) string {
	rest := s.rest()
	switch c := rest[0]; {
	case s.sees("::"), s.sees("->"):
		return rest[:2]
	case c == 'o' && startsWithWord(rest, "operator") && (len(name) == 0 || !isIdentifier(name[len(name)-1])):
		return rest[:len("operator")+operatorLength(rest[len("operator"):])]
	case isIdentifier(c) && len(name) < MaxName:
		word := scanner{text: rest[:min(len(rest), MaxName-len(name))]}
		return word.takeWhile(isIdentifier)
	case c == ' ' && endsParameters(name):
		for _, qualifier := range [...]string{" const", " volatile", " &&", " &"} {
			if startsWithWord(rest, qualifier) {
				return qualifier
			}
		}
	}
	return ""
}

func endsParameters(name []byte) bool {
	const longest = len(" volatile")
	end := string(name[max(0, len(name)-longest):])
	return strings.HasSuffix(end, ")") || strings.HasSuffix(end, " const") || end == " volatile"
}

// operatorLength measures the symbol that follows the C++ keyword "operator".
func operatorLength(text string) int {
	for _, word := range [...]string{" new", " delete", " bool"} {
		if startsWithWord(text, word) {
			return len(word)
		}
	}
	if startsWithWord(text, "%return") || len(text) > 1 && text[0] == '+' && isDigit(text[1]) {
		return 0
	}
	for _, symbol := range [...]string{
		"<<=", ">>=", "<=>", "->*", "<<", ">>", "<=", ">=", "++", "+=", "%=", "->", "<", ">", "+", "%", ",(",
	} {
		if strings.HasPrefix(text, symbol) {
			return len(strings.TrimSuffix(symbol, "("))
		}
	}
	return 0
}
