// Package escape makes text from a traced program or file safe for a terminal.
package escape

import (
	"fmt"
	"strconv"
	"unicode"
	"unicode/utf8"
)

// Append writes text with whatever is not printable spelt out as in Go source.
func Append(out, text []byte) []byte { return appendEscaped(out, text, false) }

// AppendQuoted is Append between double quotes, and escapes those and backslashes too.
func AppendQuoted(out, text []byte) []byte {
	return append(appendEscaped(append(out, '"'), text, true), '"')
}

func appendEscaped(out, text []byte, quoted bool) []byte {
	for len(text) > 0 {
		plain := PlainPrefix(text)
		out, text = append(out, text[:plain]...), text[plain:]
		if len(text) == 0 {
			break
		}
		r, size := utf8.DecodeRune(text)
		switch {
		case r == utf8.RuneError && size == 1:
			out = fmt.Appendf(out, `\x%02x`, text[0])
		case quoted && (r == '"' || r == '\\'):
			out = append(out, '\\', byte(r))
		case unicode.IsPrint(r):
			out = append(out, text[:size]...)
		default:
			spelt := strconv.QuoteRune(r)
			out = append(out, spelt[1:len(spelt)-1]...)
		}
		text = text[size:]
	}
	return out
}

// PlainPrefix is the length of the leading ASCII that no format escapes.
func PlainPrefix[Text string | []byte](text Text) int {
	// Eight bytes at a time, since this is the hottest loop of a trace. A byte
	// that is not plain sets its high bit in one of the four terms.
	const ones = 0x0101010101010101
	i := 0
	for ; i+8 <= len(text); i += 8 {
		b := text[i : i+8]
		word := uint64(b[0]) | uint64(b[1])<<8 | uint64(b[2])<<16 | uint64(b[3])<<24 |
			uint64(b[4])<<32 | uint64(b[5])<<40 | uint64(b[6])<<48 | uint64(b[7])<<56
		if ((word-ones*' ')|(word+ones)|((word^ones*'"')-ones)|((word^ones*'\\')-ones))&(ones*0x80) != 0 {
			break
		}
	}
	for ; i < len(text); i++ {
		if c := text[i]; c < ' ' || c > '~' || c == '"' || c == '\\' {
			return i
		}
	}
	return len(text)
}
