package render

import (
	"encoding/csv"
	"encoding/json"
	"strconv"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"utrace/internal/fetch"
	"utrace/internal/result"
)

func FuzzTextStaysText(f *testing.F) {
	for _, seed := range []string{"", "plain", "=1+1", " =1", "\x1b[2J", "a,\"b\"\\\r\n", "\xff\xc2\x9b", "é\u202e\U0001F600\U000E0001"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		hit := &result.Hit{Event: text, Comm: []byte(text), Values: []result.Value{{Name: "v", Kind: fetch.String, Text: []byte(text)}}}
		lines := map[string]string{
			"json": string((&JSONLines{}).AppendHit(nil, hit)),
			"csv":  string((&CSVLines{}).AppendHit(nil, hit)),
			"text": string((&TextLines{}).AppendHit(nil, hit)),
		}
		for format, line := range lines {
			if !utf8.ValidString(line) || strings.IndexFunc(line, unicode.IsControl) != len(line)-1 {
				t.Errorf("%s: %q", format, line)
			}
		}
		var decoded struct{ Args struct{ V string } }
		if err := json.Unmarshal([]byte(lines["json"]), &decoded); err != nil || utf8.ValidString(text) && decoded.Args.V != text {
			t.Errorf("%v: %s", err, lines["json"])
		}
		if back, err := strconv.Unquote(string(hit.Values[0].AppendText(nil))); err != nil || back != text {
			t.Errorf("%q is shown as %q", text, back)
		}
		fields, err := csv.NewReader(strings.NewReader(lines["csv"])).Read()
		if err != nil || len(fields) != 8 || strings.IndexAny(strings.TrimSpace(fields[5]), "=+-@") == 0 {
			t.Errorf("%v: %q", err, fields)
		}
	})
}
