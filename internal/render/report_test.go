package render

import (
	"encoding/csv"
	"encoding/json"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"utrace/internal/fetch"
	"utrace/internal/reason"
	"utrace/internal/result"
)

func TestPercentilesAreWithinTwoPercent(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 50 {
		var latency result.Latency
		durations := make([]uint64, 1+random.IntN(500))
		for i := range durations {
			durations[i] = uint64(math.Exp(random.Float64() * 28))
			latency.Add(durations[i])
		}
		slices.Sort(durations)
		for _, percent := range []int{50, 90, 99} {
			want := float64(durations[(len(durations)*percent+99)/100-1])
			if got := float64(latency.Percentile(float64(percent))); math.Abs(got-want) > 0.02*want {
				t.Fatalf("p%d of %d calls is %v; want %v", percent, len(durations), got, want)
			}
		}
	}
}

func FuzzTextStaysText(f *testing.F) {
	for _, seed := range []string{"", "plain", "=1+1", "\x1b[2J", "a,\"b\"\\\r\n", "\xff\xc2\x9b", "é\u202e\U0001F600\U000E0001"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		hit := &result.Hit{Event: text, Comm: []byte(text), Values: []result.Value{{Name: "v", Kind: fetch.String, Text: []byte(text)}}}
		lines := map[string]string{
			"json": string(JSONLines{}.AppendHit(nil, hit)),
			"csv":  string(CSVLines{}.AppendHit(nil, hit)),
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
		if back, err := strconv.Unquote(string(appendValue(nil, &hit.Values[0]))); err != nil || back != text {
			t.Errorf("%q is shown as %q", text, back)
		}
		fields, err := csv.NewReader(strings.NewReader(lines["csv"])).Read()
		if err != nil || len(fields) != 8 || strings.IndexAny(fields[5], "=+-@") == 0 {
			t.Errorf("%v: %q", err, fields)
		}
	})
}

func TestValuesInJSON(t *testing.T) {
	values := []result.Value{
		{Name: "i", Kind: fetch.Signed, Bits: math.MaxUint64},
		{Name: "p", Kind: fetch.Hex, Bits: 255},
		{Name: "f", Kind: fetch.Float, Size: 4, Bits: uint64(math.Float32bits(0.1))},
		{Name: "nan", Kind: fetch.Float, Size: 8, Bits: math.Float64bits(math.NaN())},
		{Name: "s", Kind: fetch.Struct, Members: []result.Value{
			{Name: "a", Kind: fetch.Array, Truncated: true, Members: []result.Value{{Kind: fetch.Bool, Bits: 1}, {Unavailable: reason.OptimizedOut.Because("gone")}}},
		}},
	}
	got := string(appendCaveats(append(AppendJSONObject(nil, values), ' '), values))
	if want := `{"i":-1,"p":"0xff","f":0.1,"nan":"NaN","s":{"a":[true,null]}} "unavailable":{"s.a[1]":"gone"},"unavailable_codes":{"s.a[1]":"optimized_out"},"truncated":["s.a"]`; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestIntervalHoldsOnlyWhatIsNew(t *testing.T) {
	snapshot := func(seconds int, durations ...uint64) *result.Snapshot {
		e := result.Event{Count: uint64(len(durations)), Latency: &result.Latency{}}
		for _, duration := range durations {
			e.Latency.Add(duration)
			e.Groups = append(e.Groups, result.Group{Count: 1, Values: []result.Value{{Name: "long", Kind: fetch.Bool, Bits: duration / 1000}}})
		}
		e.Groups = result.MergeGroups(e.Groups)
		return &result.Snapshot{Elapsed: time.Duration(seconds) * time.Second, Events: []result.Event{e}}
	}
	recent := snapshot(3, 5, 9000, 20, 30).Since(snapshot(1, 5, 9000))
	e := recent.Events[0]
	if recent.Elapsed != 2*time.Second || e.Count != 2 || e.Latency.Min != 20 || e.Latency.Max != 30 || e.Latency.Total != 50 || len(e.Groups) != 1 || e.Groups[0].Count != 2 {
		t.Errorf("%+v\n%+v", e, e.Latency)
	}
}

func TestSkippedEventIsNeverZero(t *testing.T) {
	stat := Stat{Snapshot: &result.Snapshot{Events: []result.Event{{Name: "app:f", Status: result.Skipped, Reasons: []reason.Reason{reason.KernelRefused.Because("refused")}}}}}
	for want, got := range map[string][]byte{
		`"count":null`:          stat.AppendJSON(nil),
		"<not counted>,,app:f,": stat.AppendCSV(nil, ","),
		"skipped":               stat.AppendTable(nil),
	} {
		if !strings.Contains(string(got), want) || !strings.Contains(string(got), "refused") {
			t.Errorf("no %s in %s", want, got)
		}
	}
}

func TestLowestBucketEndsAtTheLeastInteger(t *testing.T) {
	octaves := octavesOf(result.Histogram{-result.BucketOf(1 << 63): 1})
	if least, greatest := octaves[0].bounds(); least != "-9223372036854775808" || greatest != least {
		t.Errorf("%s .. %s", least, greatest)
	}
}

func TestUnits(t *testing.T) {
	for want, got := range map[string]string{
		"999ns": FormatDuration(999), "1.00us": FormatDuration(1000), "1.00ms": FormatDuration(999_600), "10.0s": FormatDuration(9_996e6),
		"7200s": FormatDuration(7200e9), "1,234,567": FormatCount(1234567), "0/s": FormatRate(0, 0), "2.50k/s": FormatRate(5000, 2*time.Second),
	} {
		if got != want {
			t.Errorf("got %s; want %s", got, want)
		}
	}
}

func TestTreeClosesCallsThatWereLeft(t *testing.T) {
	tree := &Tree{}
	var out []byte
	for _, hit := range []result.Hit{
		{Event: "outer", Opening: true, Time: 1, Depth: 10, Caller: 1},
		{Event: "thrower", Opening: true, Time: 2, Depth: 20, Caller: 2},
		{Event: "marker"},
		{Event: "jumper", Opening: true, Time: 3, Depth: 20, Caller: 3},
		{Event: "target", Opening: true, Time: 4, Depth: 20, Caller: 3},
		{Event: "target", Timed: true, Time: 4},
		{Event: "jumper", Timed: true, Time: 3},
		{Event: "filtered", Opening: true, Time: 5, Depth: 20, Caller: 4},
	} {
		out = tree.AppendHit(out, &hit)
	}
	var got []string
	for line := range strings.Lines(string(tree.AppendEnd(out, result.Summary{}))) {
		got = append(got, strings.TrimSpace(strings.ReplaceAll(line[strings.LastIndex(line, "- ")+2:], "0ns", "")))
	}
	want := []string{"outer {", "thrower {", "marker", "} thrower (not timed)", "jumper {", "target", "} jumper", "} outer (not timed)"}
	if !slices.Equal(got, want) {
		t.Errorf("%q", got)
	}
}

func TestEveryByteIsJudgedAtEveryPlace(t *testing.T) {
	for c := range 256 {
		for place := range 17 {
			text, want := []byte("abcdefghijklmnopq"), 17
			if text[place] = byte(c); c < ' ' || c > '~' || c == '"' || c == '\\' {
				want = place
			}
			if got := plainPrefix(text); got != want {
				t.Fatalf("%q is plain up to %d; want %d", text, got, want)
			}
		}
	}
}
