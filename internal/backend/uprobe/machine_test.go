package uprobe

import (
	"math"
	"math/rand/v2"
	"os"
	"runtime"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"utrace/internal/backend"
	"utrace/internal/binary/isa"
	"utrace/internal/fetch"
	"utrace/internal/plan"
	"utrace/internal/result"
)

// ownCode maps functions into this process, and returns a site at each.
func ownCode(t *testing.T, bodies ...string) (*plan.File, []plan.Site, []func()) {
	t.Helper()
	descriptor, err := unix.MemfdCreate("test", unix.MFD_CLOEXEC)
	if err != nil {
		t.Fatal(err)
	}
	file := &plan.File{Path: "test", Descriptor: os.NewFile(uintptr(descriptor), "test")}
	code := make([]byte, stubOffset(len(bodies)))
	for i, body := range bodies {
		copy(code[stubOffset(i):], body+stubReturn)
	}
	if _, err := file.Descriptor.Write(code); err != nil {
		t.Fatal(err)
	}
	if code, err = unix.Mmap(descriptor, 0, len(code), unix.PROT_READ|unix.PROT_EXEC, unix.MAP_PRIVATE); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = unix.Munmap(code), file.Descriptor.Close() })
	var sites []plan.Site
	var functions []func()
	for i := range bodies {
		sites = append(sites, plan.Site{File: file, Offset: stubOffset(i), Label: "stub"})
		functions = append(functions, asFunction(unsafe.Pointer(&code[stubOffset(i)])))
	}
	return file, sites, functions
}

func traceSelf(t *testing.T, p *plan.Plan, options backend.Options, work func()) []result.Event {
	t.Helper()
	options.StringLength, options.NoCache = backend.DefaultStringLength, true
	tracer, err := Load(p, options)
	if err != nil {
		t.Fatal(err)
	}
	defer tracer.Close(nil)
	if _, err := tracer.Attach(os.Getpid()); err != nil {
		t.Fatal(err)
	}
	work()
	snapshot, err := tracer.Snapshot()
	if err != nil {
		t.Fatal(err)
	}
	return snapshot.Events
}

// arithmetic is each binary operation as Go does it.
var arithmetic = map[fetch.Op]func(a, b uint64) uint64{
	fetch.Add:              func(a, b uint64) uint64 { return a + b },
	fetch.Subtract:         func(a, b uint64) uint64 { return a - b },
	fetch.Multiply:         func(a, b uint64) uint64 { return a * b },
	fetch.DivideSigned:     func(a, b uint64) uint64 { return uint64(int64(a) / int64(b)) },
	fetch.DivideUnsigned:   func(a, b uint64) uint64 { return a / b },
	fetch.ModuloUnsigned:   func(a, b uint64) uint64 { return a % b },
	fetch.And:              func(a, b uint64) uint64 { return a & b },
	fetch.Or:               func(a, b uint64) uint64 { return a | b },
	fetch.Xor:              func(a, b uint64) uint64 { return a ^ b },
	fetch.ShiftLeft:        func(a, b uint64) uint64 { return a << b },
	fetch.ShiftRight:       func(a, b uint64) uint64 { return a >> b },
	fetch.ShiftRightSigned: func(a, b uint64) uint64 { return uint64(int64(a) >> b) },
	fetch.Equal:            func(a, b uint64) uint64 { return uint64(bit[int64](a == b)) },
	fetch.LessSigned:       func(a, b uint64) uint64 { return uint64(bit[int64](int64(a) < int64(b))) },
	fetch.LessUnsigned:     func(a, b uint64) uint64 { return uint64(bit[int64](a < b)) },
}

func randomExpression(random *rand.Rand, depth int) (fetch.Expr, uint64) {
	if depth == 0 {
		n := []int64{0, 1, -1, 63, 64, math.MinInt64, random.Int64N(100), int64(random.Uint64())}[random.IntN(8)]
		return fetch.Constant(n), uint64(n)
	}
	left, a := randomExpression(random, depth-1)
	right, b := randomExpression(random, random.IntN(depth))
	unused := random.Int64N(64)
	switch op := fetch.Add + fetch.Op(random.IntN(len(arithmetic)+5)); {
	case op == fetch.LessUnsigned+1:
		return left.Then(fetch.SignExtend, 64-unused), uint64(int64(a<<unused) >> unused)
	case op == fetch.LessUnsigned+2:
		return left.Then(fetch.ZeroExtend, 64-unused), a << unused >> unused
	case op == fetch.LessUnsigned+3:
		return left.Combine(fetch.Swap, right).Then(fetch.Drop, 0), b
	case op > fetch.LessUnsigned || b == 0 && op >= fetch.DivideSigned && op <= fetch.ModuloUnsigned:
		chosen := a
		if a == 0 {
			chosen = b
		}
		return append(left.Then(fetch.Const, int64(b)), fetch.Step{Op: fetch.Pick, Arg: 1}, fetch.Step{Op: fetch.Select}), chosen
	default:
		return left.Combine(op, right), arithmetic[op](a, b)
	}
}

func TestKernelComputesAsGoDoes(t *testing.T) {
	file, sites, functions := ownCode(t, stubBodies[isa.Emulated])
	random := rand.New(rand.NewPCG(7, 7))
	var want []uint64
	for range fetch.MaxLeaves {
		expr, result := randomExpression(random, 1+random.IntN(3))
		sites[0].Values = append(sites[0].Values, fetch.Value{Name: "v", Kind: fetch.Unsigned, Size: 8, Expr: expr})
		want = append(want, result)
	}
	p := &plan.Plan{Files: []*plan.File{file}, Events: []*plan.Event{{Sites: sites}}}
	for i, got := range traceSelf(t, p, backend.Options{Link: backend.MultiLinks}, functions[0])[0].Groups[0].Values {
		if got.Bits != want[i] || got.Unavailable.IsSet() {
			t.Errorf("%v gives %+v; want %#x", sites[0].Values[i].Expr, got, want[i])
		}
	}
}

func TestFailuresStayWithTheirValue(t *testing.T) {
	file, sites, functions := ownCode(t, stubBodies[isa.Emulated])
	number := func(expr fetch.Expr) fetch.Value { return fetch.Value{Name: "v", Size: 8, Expr: expr} }
	sites[0].Values = []fetch.Value{
		number(fetch.Constant(1).Combine(fetch.DivideSigned, fetch.Constant(0))),
		number(fetch.Constant(8).Deref(8).Deref(8)),
		number(fetch.Constant(-4096).Deref(1)),
		number(fetch.Constant(0).Then(fetch.Require, fetch.OutOfRange).Then(fetch.Const, 1)),
		{Name: "v", Kind: fetch.Array, Length: fetch.Constant(1), Members: []fetch.Value{number(fetch.Constant(4)), number(fetch.Constant(0).Deref(8))}},
		{Name: "v", Kind: fetch.Array, Length: fetch.Constant(9), Members: []fetch.Value{number(fetch.Constant(5))}},
	}
	p := &plan.Plan{Files: []*plan.File{file}, Events: []*plan.Event{{Sites: sites}}}
	got := result.AppendValues(nil, traceSelf(t, p, backend.Options{Link: backend.MultiLinks}, functions[0])[0].Groups[0].Values)
	if want := "v=<division by zero> v=<null pointer> v=<unreadable memory> v=<index out of range> v=[4] v=[5]..."; string(got) != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestKernelBucketsMatchTheReports(t *testing.T) {
	file, sites, functions := ownCode(t, stubBodies[isa.Emulated])
	p := &plan.Plan{Files: []*plan.File{file}}
	var numbers []uint64
	for shift := range 64 {
		numbers = append(numbers, 1<<shift-1, 1<<shift, 0x9e3779b97f4a7c15>>shift)
	}
	for _, n := range numbers {
		site := sites[0]
		site.Values = []fetch.Value{{Name: "n", Kind: fetch.Unsigned, Size: 8, Expr: fetch.Constant(int64(n))}}
		p.Events = append(p.Events, &plan.Event{Sites: []plan.Site{site}})
	}
	for i, event := range traceSelf(t, p, backend.Options{Link: backend.MultiLinks, Histogram: "n"}, functions[0]) {
		if want := result.BucketOf(numbers[i]); event.Histogram.Buckets[want] != 1 {
			t.Errorf("%#x is counted in %v; want bucket %d", numbers[i], event.Histogram.Buckets, want)
		}
	}
}

func TestRefusedProbeStopsNoOther(t *testing.T) {
	halt := "\xf4"
	if runtime.GOARCH == "arm64" {
		halt = "\x01\x00\x00\xd4"
	}
	for _, kind := range []backend.LinkKind{backend.MultiLinks, backend.PerfLinks} {
		file, sites, functions := ownCode(t, stubBodies[isa.Emulated], halt, stubBodies[isa.Stepped])
		p := &plan.Plan{Files: []*plan.File{file}, Events: []*plan.Event{{Sites: sites[:1]}, {Sites: sites[1:2]}, {Sites: sites[1:]}}}
		events := traceSelf(t, p, backend.Options{Link: kind}, func() { functions[0](); functions[2](); functions[2]() })
		whole, refused, part := events[0], events[1], events[2]
		if whole.Status != result.OK || whole.Count != 1 || refused.Status != result.Skipped || !strings.Contains(refused.ReasonText(), "refuses") ||
			part.Status != result.Partial || part.Count != 2 || part.Sites != 1 {
			t.Errorf("%s: %+v", kind, events)
		}
	}
}
