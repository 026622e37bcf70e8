package spec

import (
	"path"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// awkward makes text from the pieces that mean something to the parser.
func awkward() *rapid.Generator[string] {
	pieces := strings.Split(`a|f|0x|1|.|..|/|:|::|,|;|+|@|%|%return|=| |const|(|)|<|>|[|]|{|}|*|?|\|"|'|operator|_ZN$|sdt_|probe_|é|`+"\x1b|\xff|\n|x41", "|")
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 6), func(chosen []string) string { return strings.Join(chosen, "") })
}

func anyPoint() *rapid.Generator[Point] {
	return rapid.Custom(func(t *rapid.T) Point {
		name, other := Exactly(awkward().Draw(t, "name")), awkward().Draw(t, "other")
		return rapid.SampledFrom([]Point{
			{Name: name},
			{Name: name, Return: true},
			{Name: name, File: other},
			{Kind: FunctionOffset, Name: name, File: other, Offset: 12},
			{Kind: FunctionOffset, Name: name, Offset: 12},
			{Kind: Line, Name: name, Line: 7},
			{Kind: MatchingLines, Name: name, Source: Exactly(other)},
			{Kind: Marker, Name: name},
			{Kind: Marker, Provider: Exactly(other), Name: name},
			{Kind: Address, Offset: 0xabc},
		}).Draw(t, "point")
	})
}

func TestWhatIsPrintedParsesBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		target, start, end := awkward().Draw(t, "target"), anyPoint().Draw(t, "start"), anyPoint().Draw(t, "end")
		single := QuoteTarget(target) + ":" + start.String()
		text := single + " x," + single + end.AsEnd() + "," + single
		probes, err := Parse(text)
		if err != nil || len(probes) != 3 || probes[1].End == nil {
			t.Fatalf("%s: %+v, %v", text, probes, err)
		}
		same := func(got, want Point) bool {
			got.Name = Exactly(got.Name.Text)
			return got == want
		}
		for _, probe := range probes {
			if probe.Target != target || !same(probe.Point, start) || !same(*probes[1].End, end) {
				t.Fatalf("%s: %+v to %+v", text, probe, probes[1].End)
			}
		}
		if spellOut(text) != text {
			t.Fatalf("%q is not safe for a terminal", text)
		}
	})
}

func TestGlobsAgreeWithPathMatch(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"a", "b", "c", "*", "?", "[ab]", "[^a]", "[a-c]"})
	rapid.Check(t, func(t *rapid.T) {
		glob := strings.Join(rapid.SliceOfN(pieces, 1, 6).Draw(t, "glob"), "")
		name := rapid.StringMatching("[abcd]{0,7}").Draw(t, "name")
		if want, _ := path.Match(glob, name); Glob(glob).Match(name) != want {
			t.Fatalf("%s on %q: want %t", glob, name, want)
		}
	})
}

func TestManyStarsDoNotHang(t *testing.T) {
	if Glob(strings.Repeat("a*", 50) + "b").Match(strings.Repeat("a", 5000)) {
		t.Error("matched a name without b")
	}
}

func FuzzParse(f *testing.F) {
	f.Add(`n=app:ns::f(int, char) const@a.c:3..%p:q x=*a->b[1]:u8[2] +8(%sp) if !(x > 1 || s ~ "a*"),sdt_a:b`)
	f.Add(`app:f;"a*"`)
	f.Add(`f n=(a ? -1 : len(m["k"])) after(((struct c *)p)->b[n]):hex[$retval] if (a + 1) & 2 >= x.(*T).n`)
	f.Fuzz(func(t *testing.T, text string) {
		probes, _ := Parse(text)
		for _, probe := range probes {
			printed := probe.Point.String()
			_, again, err := ParsePoint("app:" + printed)
			if err != nil || again.Name.Text != probe.Point.Name.Text || again.Kind != probe.Point.Kind {
				t.Fatalf("%q prints as %q, which is %+v, %v", text, printed, again, err)
			}
			probe.Point.Name.Match(text)
		}
	})
}
