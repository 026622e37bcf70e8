package spec

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

var comparePatterns = cmp.AllowUnexported(Pattern{})

func parseOne(t *testing.T, text string) Probe {
	t.Helper()
	probes, err := Parse(text)
	if err != nil || len(probes) != 1 {
		t.Fatalf("Parse(%q) = %d probes, %v", text, len(probes), err)
	}
	return probes[0]
}

func TestPoints(t *testing.T) {
	f := Exactly("f")
	for text, want := range map[string]Point{
		"f":                     {Name: f},
		"z*":                    {Name: Glob("z*")},
		`z\*`:                   {Name: Exactly("z*")},
		`"a b"`:                 {Name: Exactly("a b")},
		`a\x1bb`:                {Name: Exactly("a\x1bb")},
		"f%return":              {Name: f, Return: true},
		"f@a.c":                 {Name: f, File: "a.c"},
		"f@../c++/a.c%return":   {Name: f, File: "../c++/a.c", Return: true},
		"f@@GLIBC_2.14":         {Name: f, File: "GLIBC_2.14"},
		"f+16":                  {Kind: FunctionOffset, Name: f, Offset: 16},
		"f+010":                 {Kind: FunctionOffset, Name: f, Offset: 10},
		"f@a.c+0x10":            {Kind: FunctionOffset, Name: f, File: "a.c", Offset: 16},
		"f:3":                   {Kind: Line, Name: f, Line: 3},
		"ns::f:3":               {Kind: Line, Name: Exactly("ns::f"), Line: 3},
		"../src/cart.c:88":      {Kind: Line, Name: Exactly("../src/cart.c"), Line: 88},
		`f;"total += *"`:        {Kind: MatchingLines, Name: f, Source: Glob("total += *")},
		"0x401000":              {Kind: Address, Offset: 0x401000},
		"0x10%return":           {Kind: Address, Offset: 16, Return: true},
		"%paid":                 {Kind: Marker, Name: Exactly("paid")},
		"%shop:p*":              {Kind: Marker, Provider: Exactly("shop"), Name: Glob("p*")},
		"A::operator+(int)+4":   {Kind: FunctionOffset, Name: Exactly("A::operator+(int)"), Offset: 4},
		"A::operator%%return":   {Name: Exactly("A::operator%"), Return: true},
		"operator%return":       {Name: Exactly("operator"), Return: true},
		"A::f() const%return":   {Name: Exactly("A::f() const"), Return: true},
		"main.(*T).Get%return":  {Name: Glob("main.(*T).Get"), Return: true},
		"yaml%2ev3.Load%return": {Name: Exactly("yaml%2ev3.Load"), Return: true},
	} {
		if diff := cmp.Diff(want, parseOne(t, "app:"+text).Point, comparePatterns); diff != "" {
			t.Errorf("%s (-want +got):\n%s", text, diff)
		}
	}
}

func TestSignaturesNeedNoQuotes(t *testing.T) {
	for _, name := range []string{
		"ns::f(int, char const*)",
		"std::map<int, std::pair<a, b> >::at(int const&) const &",
		"(anonymous namespace)::f()",
		"f()::{lambda(int)#1}::operator()(int) const",
		"operator new[](unsigned long)",
		"A::operator bool() const",
		"A::operator<<(A&)", "A::operator<", "A::operator>>=(int)", "A::operator->()", "A::operator,(int)", "A::operator++",
		"<a::B<T> as core::fmt::Debug>::fmt",
		"a::f::<for<'a> fn(&'a u8) -> u8>",
		"a::main::{{closure}}",
		"_ZN58_$LT$alloc..string..String$u20$as$u20$core..fmt..Debug$GT$3fmt17h0123456789abcdefE",
		"net/http.(*conn).serve",
		"main.Map[go.shape.struct { a int; b int },go.shape.int]",
		"main.Map[...]",
	} {
		probes, err := Parse("app:" + name + " x,app:g")
		if err != nil || len(probes) != 2 || probes[0].Point.Name.Text != name || len(probes[0].Values) != 1 {
			t.Errorf("%s: %+v, %v", name, probes, err)
		}
		if quoted := QuoteName(name); quoted != name && !strings.HasSuffix(name, "++") {
			t.Errorf("%s is quoted needlessly: %s", name, quoted)
		}
	}
}

func TestHeads(t *testing.T) {
	f, end := Point{Name: Exactly("f")}, Point{Kind: Marker, Name: Exactly("done")}
	marker := Point{Kind: Marker, Provider: Exactly("shop"), Name: Exactly("paid")}
	for text, want := range map[string]Probe{
		" app:f ,":           {Target: "app", Point: f},
		"all=libc.so.6:f":    {Name: "all", Target: "libc.so.6", Point: f},
		"./a=b:f":            {Target: "./a=b", Point: f},
		`"/my apps/a:b":f`:   {Target: "/my apps/a:b", Point: f},
		`/my\ apps/a:f`:      {Target: "/my apps/a", Point: f},
		"probe_zsh:f":        {Group: "probe_", Target: "zsh", Point: f},
		"sdt_shop:paid":      {Group: "sdt_", Point: marker},
		"%sdt_shop:paid":     {Group: "sdt_", Point: marker},
		"%shop:paid":         {Point: marker},
		"sdt_app:%shop:paid": {Target: "sdt_app", Point: marker},
		"f":                  {Point: f},
		"ns::f":              {Point: Point{Name: Exactly("ns::f")}},
		"a.c:21":             {Point: Point{Kind: Line, Name: Exactly("a.c"), Line: 21}},
		"./a.c:1..f":         {Point: Point{Kind: Line, Name: Exactly("./a.c"), Line: 1}, End: &f},
		"f..%shop:paid":      {Point: f, End: &marker},
		"*:f":                {Target: "*", TargetGlob: Glob("*"), Point: f},
		"/my apps/a,b:f":     {Target: "/my apps/a,b", Point: f},
		"app:f..%done":       {Target: "app", Point: f, End: &end},
		"app:a.c:1..f":       {Target: "app", Point: Point{Kind: Line, Name: Exactly("a.c"), Line: 1}, End: &f},
	} {
		if diff := cmp.Diff(want, parseOne(t, text), comparePatterns, cmpopts.IgnoreFields(Probe{}, "Head", "Text")); diff != "" {
			t.Errorf("%s (-want +got):\n%s", text, diff)
		}
	}
}

func TestValues(t *testing.T) {
	for text, want := range map[string]Value{
		"n":               {Name: "n", Identifier: "n"},
		"iffy":            {Name: "iffy", Identifier: "iffy"},
		"~r0":             {Name: "~r0", Identifier: "~r0"},
		"ns::n:x8":        {Name: "ns::n", Identifier: "ns::n", Type: Type{Kind: Hex, Size: 1}},
		"fn=$arg2:string": {Name: "fn", Root: Argument, Number: 2, Type: Type{Kind: String}},
		"$retval:u16[4]":  {Name: "retval", Root: Result, Type: Type{Kind: Unsigned, Size: 2, Length: 4}},
		"%rdi":            {Name: "%rdi", Root: Register, Identifier: "rdi"},
		"@main.n:f64":     {Name: "@main.n", Root: Symbol, Identifier: "main.n", Type: Type{Kind: Float, Size: 8}},
		"$vars":           {Name: "vars", Root: Variables},
		"*a->b[-1].c": {Name: "*a->b[-1].c", Identifier: "a", Steps: []Step{
			{Kind: Arrow, Name: "b"}, {Kind: Index, Number: -1}, {Kind: Member, Name: "c"}, {Kind: Dereference},
		}},
		"&(*p).x": {Name: "&(*p).x", Identifier: "p", Steps: []Step{
			{Kind: Dereference}, {Kind: Member, Name: "x"}, {Kind: AddressOf},
		}},
		"x=-8(+16(%sp))": {Name: "x", Root: Register, Identifier: "sp", Steps: []Step{
			{Kind: Displace, Number: 16}, {Kind: Displace, Number: -8},
		}},
	} {
		if diff := cmp.Diff([]Value{want}, parseOne(t, "app:f "+text).Values, cmpopts.IgnoreFields(Value{}, "Text")); diff != "" {
			t.Errorf("%s (-want +got):\n%s", text, diff)
		}
	}
}

func bracketed(c *Condition) string {
	symbol := [...]string{"!", "&&", "||", "==", "!=", "<", "<=", ">", ">=", "~"}[c.Operator]
	switch c.Operator {
	case Not:
		return symbol + bracketed(c.Left)
	case And, Or:
		return "(" + bracketed(c.Left) + symbol + bracketed(c.Right) + ")"
	}
	return "(" + c.Value.Text + symbol + [...]string{"#", "'", "?"}[c.Literal.Kind] + c.Literal.Text + ")"
}

func TestConditions(t *testing.T) {
	for text, want := range map[string]string{
		"(s=='a')&&(1<b)":            "((s=='a)&&(b>#1))",
		"a>1":                        "(a>#1)",
		"a->b>=-0x10":                "(a->b>=#-0x10)",
		"a==1 || b<2.5 && !c":        "((a==#1)||((b<#2.5)&&!(c!=#0)))",
		"!(a<=1||b!=RED)&&(*p).x==1": "(!((a<=#1)||(b!=?RED))&&((*p).x==#1))",
		`$comm ~ "a, b\n*"`:          "($comm~'a, b\n*)",
		`s:string !~ '*x'`:           "!(s~'*x)",
		"((a>1))":                    "(a>#1)",
	} {
		if got := bracketed(parseOne(t, "app:f if "+text).Condition); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestConditionsUseShownValues(t *testing.T) {
	for text, want := range map[string]string{
		"name=$arg1:string if name": "$arg1:string",
		"$arg1:s32 if arg1":         "$arg1:s32",
		"$arg1:s32 if $arg1":        "$arg1:s32",
		"$arg1:s32 if $arg1:u8":     "$arg1:u8",
		"c=a->b:x64 if c->d":        "a->b->d",
		"n:x32 if n":                "n",
		"p:string if p":             "p:string",
		"$vars if vars":             "vars",
	} {
		got := parseOne(t, "app:f "+text).Condition.Value
		if diff := cmp.Diff(parseOne(t, "app:f "+want).Values[0], got, cmpopts.IgnoreFields(Value{}, "Name", "Text")); diff != "" {
			t.Errorf("%s (-want +got):\n%s", text, diff)
		}
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                  "empty",
		"app:":              "expected a function",
		"app:f(int x":       "bracket ( is not closed",
		`app:"f`:            `quote " is not closed`,
		"app:shop:paid":     "%PROVIDER:NAME",
		"app:f%ret":         "expected %return",
		"app:%paid%return":  "a marker has no %return",
		"app:f+x":           "an offset in bytes",
		"app:f $arg0":       "numbered from $arg1",
		"app:f $foo":        "unknown value $foo",
		"app:f x:int":       `unknown type "int"`,
		"app:f x:f16":       `unknown type "f16"`,
		"app:f x:u8[0]":     "from 1 to 512",
		"app:f all=$args":   "cannot be named",
		"app:f x>1":         `"if" before a condition`,
		"app:f if x = 1":    "expected ==",
		"app:f if (x > 1":   `expected ")"`,
		"app:f if x > 1 y":  "expected &&",
		"app:f a - b":       "goes in brackets",
		"app:f n=a+1":       "goes in brackets",
		"app:f (a +)":       "expected a value",
		"app:f ($args + 1)": "several values",
		"app:f x.(T":        "a type in brackets",
		"app:f x[1:3]":      "no ranges",
		"app:f x.size()":    "cannot call x.size",
		"app:f x[1":         `expected "]"`,
		"app:f if x ==":     "expected a value",
		"app:f if":          "expected a value",

		"app:f " + strings.Repeat("*", 1<<20) + "p":                   "too deeply",
		"app:" + strings.Repeat("f", MaxName+1):                       "a name is longer",
		"app:f p" + strings.Repeat("->p", 99):                         "too deeply",
		"app:f if " + strings.Repeat("(", 1<<20):                      "too deeply",
		"app:f (x" + strings.Repeat("+x", 300):                        "more than 256 operands",
		"app:f a=(x+x) b=(a+a+a+a+a) c=(b+b+b+b+b+b) d=(c+c+c+c+c+c)": "more than 256 operands",
		"app:f if x" + strings.Repeat("||x", 32):                      "more than 32 comparisons",
		"app:f" + strings.Repeat(" x", MaxValues+1):                   "more than 256 values",
		"app:" + strings.Repeat("f", MaxText):                         "longer than",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", text, err, want)
		}
	}
}
