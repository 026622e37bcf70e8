package render

import (
	"fmt"
	"unicode"
	"unicode/utf8"

	"utrace/internal/escape"
)

// Escape makes text from a traced program or file safe for a terminal: whatever
// is not printable is spelt out as in Go source.
func Escape(text string) string {
	return string(escape.Append(nil, []byte(text)))
}

// appendJSONString spells a byte that is not UTF-8 as the text \xNN, so that
// distinct strings stay distinct, and escapes what a terminal would act on.
func appendJSONString[Text string | []byte](out []byte, text Text) []byte {
	out = append(out, '"')
	for len(text) > 0 {
		plain := escape.PlainPrefix(text)
		out, text = append(out, text[:plain]...), text[plain:]
		if len(text) == 0 {
			break
		}
		r, size := utf8.DecodeRuneInString(string(text[:min(len(text), utf8.UTFMax)]))
		switch {
		case r == utf8.RuneError && size == 1:
			out = fmt.Appendf(out, `\\x%02x`, text[0])
		case r == '"' || r == '\\':
			out = append(out, '\\', byte(r))
		case r == '\n':
			out = append(out, `\n`...)
		case r <= 0xffff && !unicode.IsPrint(r):
			out = fmt.Appendf(out, `\u%04x`, r)
		default:
			out = append(out, text[:size]...)
		}
		text = text[size:]
	}
	return append(out, '"')
}
