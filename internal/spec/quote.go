package spec

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// String is text that parses back to the point.
func (p Point) String() string {
	switch p.Kind {
	case Address:
		if p.Return {
			return fmt.Sprintf("%#x%%return", p.Offset)
		}
		return fmt.Sprintf("%#x", p.Offset)
	case Marker:
		if p.Provider.Text == "" {
			return "%" + quoteWord(p.Name)
		}
		return "%" + quoteWord(p.Provider) + ":" + quoteWord(p.Name)
	}
	text := QuoteName(p.Name.Text)
	if p.File != "" {
		text += "@" + quoteWord(Exactly(p.File))
	}
	switch {
	case p.Kind == FunctionOffset:
		text += "+" + strconv.FormatUint(p.Offset, 10)
	case p.Kind == Line:
		text += ":" + strconv.Itoa(p.Line)
	case p.Kind == MatchingLines:
		text += ";" + quoteWord(p.Source)
	case p.Return:
		text += "%return"
	}
	return text
}

// AsEnd is the text that makes the point the end of a span.
func (p Point) AsEnd() string {
	text := p.String()
	if strings.HasPrefix(text, "/") {
		return `..\` + text // "../" would be part of a path
	}
	return ".." + text
}

// QuoteName returns a function's or file's name as a point must spell it.
// Wildcards stay bare, because an exact name wins over its reading as a glob.
func QuoteName(name string) string {
	if isBare(name) {
		return name
	}
	// Bare digits after a target would make that a source file, and them its line.
	if spellOut(name) != name || strings.Trim(name, "0123456789") == "" {
		return quote(name)
	}
	// The suffixes prove that the name also ends where it should.
	suffixes := []string{"..x"}
	if strings.Contains(name, "operator") {
		suffixes = append(suffixes, "", "+1", "%return")
	}
	for _, suffix := range suffixes {
		s := scanner{text: name + suffix}
		point, err := s.point()
		if err != nil || point.Kind == Marker || point.Name.Text != name || strings.HasPrefix(name, ":") {
			return quote(name)
		}
	}
	return name
}

// QuoteTarget returns a path or a short name as a probe must spell it.
func QuoteTarget(target string) string {
	if strings.Contains(target, "..%") {
		return quote(target) // it would start a span to a marker
	}
	if strings.ContainsAny(target, "\\\"' \t\r\n,:=") || strings.IndexAny(target, "%(") == 0 ||
		spellOut(target) != target || strings.HasPrefix(target, markerGroup) || strings.HasPrefix(target, probeGroup) {
		return quote(target)
	}
	return target
}

// isBare is the quick answer for nearly every C name.
func isBare(name string) bool {
	for i := range len(name) {
		if !isIdentifier(name[i]) || name[i] >= utf8.RuneSelf {
			return false
		}
	}
	return name != "" && !isDigit(name[0])
}

func quoteWord(word Pattern) string {
	text := word.glob
	if text == "" {
		text = escapeGlob(word.Text)
	}
	if strings.ContainsAny(text, "\"' \t\r\n,:;%+@") || strings.Contains(text, "..") || strings.HasSuffix(text, ".") {
		text = `"` + strings.ReplaceAll(text, `"`, `\"`) + `"`
	}
	return spellOut(text)
}

func quote(text string) string {
	return `"` + spellOut(strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text)) + `"`
}

// spellOut writes \xNN for each byte that a terminal would not show as it is.
func spellOut(text string) string {
	isUnprintable := func(r rune) bool { return r == utf8.RuneError || !unicode.IsPrint(r) }
	var spelt strings.Builder
	for {
		i := strings.IndexFunc(text, isUnprintable)
		if i < 0 {
			return spelt.String() + text
		}
		fmt.Fprintf(&spelt, `%s\x%02x`, text[:i], text[i])
		text = text[i+1:]
	}
}
