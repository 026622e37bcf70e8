package top

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// key is a character, or one of the negative constants.
type key rune

const (
	keyUp key = -1 - iota
	keyDown
	keyLeft
	keyRight
	keyPageUp
	keyPageDown
	keyHome
	keyEnd
	keyEnter
	keyEscape
	keyBackspace
	keySuspend
)

// parseKeys relies on a terminal sending each key's sequence in one piece.
// Sequences that it does not know are dropped whole.
func parseKeys(input string) (keys []key) {
	for input != "" {
		r, size := utf8.DecodeRuneInString(input)
		switch {
		case strings.HasPrefix(input, "\x1b[") || strings.HasPrefix(input, "\x1bO"):
			size = len(input)
			if final := strings.IndexFunc(input[2:], func(r rune) bool { return r >= '@' && r <= '~' }); final >= 0 {
				size = final + 3
			}
			if k := sequenceKey(input[2:size]); k != 0 {
				keys = append(keys, k)
			}
		case r == '\x1b':
			keys = append(keys, keyEscape)
		case r == '\r' || r == '\n':
			keys = append(keys, keyEnter)
		case r == '\b' || r == '\x7f':
			keys = append(keys, keyBackspace)
		case r == '\x1a':
			keys = append(keys, keySuspend)
		case unicode.IsPrint(r):
			keys = append(keys, key(r))
		}
		input = input[size:]
	}
	return keys
}

func sequenceKey(sequence string) key {
	return map[string]key{
		"A": keyUp, "B": keyDown, "C": keyRight, "D": keyLeft, "5~": keyPageUp, "6~": keyPageDown,
		"H": keyHome, "1~": keyHome, "7~": keyHome, "F": keyEnd, "4~": keyEnd, "8~": keyEnd,
	}[sequence]
}
