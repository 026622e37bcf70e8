package uprobe

import (
	"math/rand/v2"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"unsafe"

	"utrace/internal/backend"
	"utrace/internal/binary/isa"
	"utrace/internal/fetch"
	"utrace/internal/plan"
	"utrace/internal/result"
)

// pinned is the address of memory of this process that stays put during the test.
func pinned[T any](t *testing.T, object *T) fetch.Expr {
	t.Helper()
	pinner := new(runtime.Pinner)
	pinner.Pin(object)
	t.Cleanup(pinner.Unpin)
	return fetch.Constant(int64(uintptr(unsafe.Pointer(object))))
}

func textAt(t *testing.T, text string) fetch.Value {
	t.Helper()
	return fetch.Value{Name: "text", Kind: fetch.String, Expr: pinned(t, &[]byte(text + "\x00")[0])}
}

func word(name string, expr fetch.Expr) fetch.Value {
	return fetch.Value{Name: name, Size: 8, Expr: expr}
}

func TestOnlyWhatIsChosenIsReadAndKeyed(t *testing.T) {
	file, sites, functions := ownCode(t, stubBodies[isa.Emulated])
	state := new([3]int64)
	tag, noise, count := pinned(t, state).Deref(8), pinned(t, state).Plus(8).Deref(8), pinned(t, state).Plus(16).Deref(8)
	incidental := word("address", noise)
	incidental.Incidental = true
	sites[0].Values = []fetch.Value{{Name: "v", Kind: fetch.Choice, Expr: tag, Members: []fetch.Value{
		{Name: "None", Kind: fetch.Nothing},
		word("Noise", noise),
		{Name: "List", Kind: fetch.Array, Length: count, Members: []fetch.Value{textAt(t, "a"), word("", noise)}},
		{Name: "Move", Kind: fetch.Struct, Members: []fetch.Value{
			word("x", fetch.Choose(tag, count, fetch.Constant(0).Deref(8))), incidental,
		}},
	}}}
	p := &plan.Plan{Files: []*plan.File{file}, Events: []*plan.Event{{Sites: sites}}}
	event := traceSelf(t, p, backend.Options{Link: backend.MultiLinks, Groups: 5}, func() {
		for _, next := range [][3]int64{{0, 1, 1}, {0, 2, 1}, {2, 3, 1}, {1, 4, 1}, {2, 5, 1}, {3, 6, 7}, {3, 8, 7}, {4, 9, 1}} {
			*state = next
			functions[0]()
		}
	})[0]
	want := map[string]uint64{
		"v=None": 2, "v=Noise(4)": 1, `v=List(["a"])`: 2, "v=Move{x=7}": 2, "v=<its tag names no variant>": 1,
	}
	for _, group := range event.Groups {
		if text := string(result.AppendValues(nil, group.Values)); group.Count != want[text] {
			t.Errorf("%s: %d hits, want %d", text, group.Count, want[text])
		}
	}
	if len(event.Groups) != len(want) || event.Overflow != 0 {
		t.Errorf("%d groups, and %d hits without room", len(event.Groups), event.Overflow)
	}
}

func TestWalksAreBounded(t *testing.T) {
	type node struct {
		next *node
		key  int64
	}
	file, sites, functions := ownCode(t, stubBodies[isa.Emulated])
	ring, short := &node{key: 1}, &node{key: 3}
	ring.next = &node{ring, 2}
	at := fetch.InLocal(0)
	entry := fetch.Entry(word("", at.Plus(8).Deref(8)), textAt(t, "x"))
	for size, first := range map[int64]*node{2: short, 1 << 40: ring} {
		entries := fetch.Walk(0, pinned(t, first), at.Deref(8), entry, 3)
		sites[0].Values = []fetch.Value{fetch.MapOf(fetch.Constant(size), entries)}
		sites[0].Values[0].Name = "m"
		p := &plan.Plan{Files: []*plan.File{file}, Events: []*plan.Event{{Sites: sites}}}
		got := traceSelf(t, p, backend.Options{Link: backend.MultiLinks}, functions[0])[0].Groups[0].Values[0].AppendText(nil)
		want := `{1: "x", 2: "x", 1: "x"}...(1099511627776 in all)`
		if first == short {
			want = `{3: "x", <null pointer>: "x"}`
		}
		if string(got) != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

// decide runs each comparison in the kernel, and returns "true", "false" or "undecided".
func decide(t *testing.T, comparisons []fetch.Comparison) []string {
	t.Helper()
	file, sites, functions := ownCode(t, make([]string, len(comparisons))...)
	p := &plan.Plan{Files: []*plan.File{file}}
	for i := range comparisons {
		sites[i].Comparisons = comparisons[i : i+1]
		p.Events = append(p.Events, &plan.Event{Sites: sites[i : i+1], Condition: &fetch.Condition{}})
	}
	var verdicts []string
	for _, event := range traceSelf(t, p, backend.Options{Link: backend.MultiLinks}, func() {
		for _, function := range functions {
			function()
		}
	}) {
		verdicts = append(verdicts, []string{"false", "true", "undecided"}[event.Count+2*event.Undecided])
	}
	return verdicts
}

func TestTextsCompareAsInGo(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	some := func(most int) string {
		text := make([]byte, random.IntN(most+1))
		for i := range text {
			text[i] = "ab"[random.IntN(2)]
		}
		return string(text)
	}
	var comparisons []fetch.Comparison
	var want []string
	add := func(comparison fetch.Comparison, verdict string) {
		comparisons, want = append(comparisons, comparison), append(want, verdict)
	}
	two := func(a, b string) fetch.Comparison {
		return fetch.Comparison{Value: fetch.Value{Kind: fetch.Struct, Members: []fetch.Value{textAt(t, a), textAt(t, b)}}}
	}
	fits := func(text string, pieces ...string) fetch.Comparison {
		return fetch.Comparison{Value: textAt(t, text), Relation: fetch.Fits, Pieces: pieces}
	}
	truth := map[bool]string{false: "false", true: "true"}
	for range 200 {
		text, pieces := some(100), []string{some(1), some(8), some(3), some(1)}[:2+random.IntN(3)]
		add(fits(text, pieces...), truth[regexp.MustCompile("^"+strings.Join(pieces, ".*")+"$").MatchString(text)])
		one, other := text+some(1), text+some(1)
		add(two(one, other), truth[one == other])
	}
	long := strings.Repeat("a", 300)
	add(fits(long[:200]+"b"+long, "", long[:fetch.MaxPattern-1]+"b", ""), "true")
	add(fits(long+"b", "", "b", ""), "undecided")
	add(fits(long, "b", "a", ""), "false")
	add(two(long, long), "undecided")
	add(two(long, "b"+long), "false")
	add(two(long, long[:backend.DefaultStringLength]), "false")
	for i, got := range decide(t, comparisons) {
		if got != want[i] {
			t.Errorf("comparison %d, with %q: %s, want %s", i, comparisons[i].Pieces, got, want[i])
		}
	}
}
