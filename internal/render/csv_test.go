package render

import (
	"testing"

	"utrace/internal/result"
)

func TestNoCellIsAFormula(t *testing.T) {
	for text, want := range map[string]string{
		"=1+1": "'=1+1", "  =1+1": "'  =1+1", " @x": "' @x", "-x": "'-x", "+x": "'+x", "＝1": "'＝1", " =a|b": `"' =a|b"`,
		"a;=1": `"a;=1"`, "a, +1": `"a, +1"`,
		// Other white space is spelt out.
		"\t=1": `\t=1`, "\r=1": `\r=1`, "\u00a0=1": `\u00a0=1`, "\u3000=1": `\u3000=1`, "\ufeff=1": `\ufeff=1`,
		"": "", " ": " ", "a=1": "a=1", "a;b": "a;b",
	} {
		stat := Stat{Snapshot: &result.Snapshot{Events: []result.Event{{Name: text, Status: result.OK}}}}
		if got, want := string(stat.AppendCSV(nil, "|")), "0||"+want+"|0|100.00|0.000|/sec|ok||0\n"; got != want {
			t.Errorf("got  %swant %s", got, want)
		}
	}
}
