package render

import (
	"strings"
	"unicode/utf8"
)

// appendField writes one CSV field of printable text. That may come from the
// target, and a spreadsheet must not run it: a formula gets an apostrophe before
// it, and quotes hold together a field that would be split just before one.
func appendField(out []byte, text, separator string) []byte {
	if isFormula(text) {
		text = "'" + text
	}
	if strings.Contains(text, separator) || strings.Contains(text, `"`) || splitsAtFormula(text) {
		text = `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
	}
	return append(out, text...)
}

// isFormula allows for importers that trim spaces, and for the full-width signs
// that East Asian locales accept.
func isFormula(text string) bool {
	first, _ := utf8.DecodeRuneInString(strings.TrimLeft(text, " "))
	return strings.ContainsRune("=+-@＝＋－＠", first)
}

// splitsAtFormula looks at the separators that importers use without being told.
func splitsAtFormula(text string) bool {
	for i := range len(text) {
		if (text[i] == ',' || text[i] == ';') && isFormula(text[i+1:]) {
			return true
		}
	}
	return false
}
