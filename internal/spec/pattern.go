package spec

import (
	"strings"
	"unicode/utf8"
)

const globCharacters = `*?[`

// Pattern is a name that may also be read as a glob with *, ? and [SET].
type Pattern struct {
	// Text is the name without its quotes and escapes.
	Text string
	// glob keeps a backslash before each character that was quoted. It is empty
	// if the name holds no wildcard.
	glob string
}

// Exactly is the pattern that matches only name.
func Exactly(name string) Pattern { return Pattern{Text: name} }

// Glob is the pattern in which every wildcard of text is live.
func Glob(text string) Pattern {
	if !strings.ContainsAny(text, globCharacters) {
		return Exactly(text)
	}
	return Pattern{text, text}
}

// IsGlob reports whether the pattern holds a wildcard.
func (p Pattern) IsGlob() bool { return p.glob != "" }

// Anywhere is the pattern that matches any text that holds a match of p.
func (p Pattern) Anywhere() Pattern {
	glob := p.glob
	if glob == "" {
		glob = escapeGlob(p.Text)
	}
	return Pattern{p.Text, "*" + glob + "*"}
}

func escapeGlob(text string) string {
	var name nameBuilder
	for i := range len(text) {
		name.literal(text[i])
	}
	return string(name.glob)
}

// Match reports whether the whole of name is the pattern's text or fits its glob.
func (p Pattern) Match(name string) bool {
	return name == p.Text || p.glob != "" && matchGlob(p.glob, name)
}

// matchGlob goes back only to the latest star, which keeps it polynomial.
func matchGlob(glob, name string) bool {
	var afterStar, retry string
	starred := false
	for name != "" {
		if strings.HasPrefix(glob, "*") {
			glob = glob[1:]
			if glob == "" {
				return true
			}
			afterStar, retry, starred = glob, name, true
			continue
		}
		if restOfGlob, restOfName, ok := matchOne(glob, name); ok {
			glob, name = restOfGlob, restOfName
			continue
		}
		if !starred {
			return false
		}
		retry = retry[1:]
		glob, name = afterStar, retry
	}
	return strings.Trim(glob, "*") == ""
}

func matchOne(glob, name string) (restOfGlob, restOfName string, ok bool) {
	switch {
	case glob == "":
		return "", "", false
	case glob[0] == '?':
		_, size := utf8.DecodeRuneInString(name)
		return glob[1:], name[size:], true
	case glob[0] == '\\' && len(glob) > 1:
		glob = glob[1:]
	case glob[0] == '[':
		if end := strings.IndexByte(glob, ']'); end > 1 {
			return glob[end+1:], name[1:], inSet(glob[1:end], name[0])
		}
	}
	return glob[1:], name[1:], glob[0] == name[0]
}

func inSet(set string, c byte) bool {
	negated := set[0] == '!' || set[0] == '^'
	if negated {
		set = set[1:]
	}
	for i := 0; i < len(set); i++ {
		low, high := set[i], set[i]
		if i+2 < len(set) && set[i+1] == '-' {
			high = set[i+2]
			i += 2
		}
		if low <= c && c <= high {
			return !negated
		}
	}
	return negated
}
