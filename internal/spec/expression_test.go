package spec

import (
	"fmt"
	"go/constant"
	"go/token"
	"go/types"
	"math/rand/v2"
	"strings"
	"testing"
)

// tree spells a value with every grouping made plain.
func tree(v Value) string {
	var operands []string
	for _, operand := range v.Operands {
		operands = append(operands, tree(operand))
	}
	text := v.Identifier + v.Literal.Text
	switch v.Root {
	case Operation:
		symbol := map[Operator]string{Not: "!", Negate: "neg", Complement: "~", Identity: "+", Ternary: "?"}[v.Operator]
		for _, known := range infixes {
			if known.operator == v.Operator {
				symbol = known.symbol
			}
		}
		text = "(" + symbol + " " + strings.Join(operands, " ") + ")"
	case Cast:
		text = "cast<" + text + ">(" + operands[0] + ")"
	case Length, After:
		text = map[Root]string{Length: "len", After: "after"}[v.Root] + "(" + operands[0] + ")"
	case Argument, Result, Error, GoroutineID:
		text = map[Root]string{Argument: fmt.Sprint("$", v.Number), Result: "$r", Error: "$e", GoroutineID: "$g"}[v.Root]
	}
	if v.File != "" {
		text += "@{" + v.File + "}"
	}
	for _, step := range v.Steps {
		text += [...]string{".", "->", " index ", " deref", " address", " at ", " as ", " key "}[step.Kind] + step.Name
		if step.Operand != nil {
			text += tree(*step.Operand)
		} else if step.Kind == Index || step.Kind == Displace {
			text += fmt.Sprint(step.Number)
		}
	}
	if v.Type.Count != nil {
		return text + ":" + v.Type.element() + "[" + tree(*v.Type.Count) + "]"
	}
	return strings.TrimSuffix(text+":"+v.Type.String(), ":")
}

func TestExpressions(t *testing.T) {
	for text, want := range map[string]string{
		"n=(end - start)":                  "(- end start)",
		"( a+b * c->d % 2 )":               "(+ a (% (* b c->d) 2))",
		"(flags & 4 == 4)":                 "(== (& flags 4) 4)",
		"(p && !*p || ~m)":                 "(|| (&& p (! p deref)) (~ m))",
		"(a ? b:c)":                        "(? a b c)",
		"(a ? b:u8 : -1)":                  "(? a b:u8 -1)",
		"($arg1:s32 % %rdi):x8":            "(% $1:s32 rdi):x8",
		"(x:s8):x32":                       "(+ x:s8):x32",
		"(4 - -8(%sp))":                    "(- 4 sp at -8)",
		"argv[argc - 1]":                   "argv index (- argc 1)",
		"a[010][0x10][10UL]":               "a index 10 index 16 index 10",
		"$arg2:bytes[$retval:s32]":         "$2:bytes[$r:s32]",
		"p:hex[16]":                        "p:hex[16]",
		"after(*p):s32[len(v)]":            "after(p deref):s32[len(v)]",
		"len":                              "len",
		"((struct conn *)p)->fd":           "cast<struct conn *>(p)->fd",
		"*(unsigned char*) $arg1":          "cast<unsigned char*>($1) deref",
		"(std::map<int, char *> *)(p + 8)": "cast<std::map<int, char *> *>((+ p 8))",
		"(*main.T)(p).x":                   "cast<*main.T>(p.x)",
		"((int)*p + (a)*p - (*q)-1)":       "(- (- (+ cast<int>(p deref) (* a p)) q deref) 1)",
		"w.(*net/http.response).status":    "w as *net/http.response.status",
		`m["a, ]"][k]`:                     "m key a, ] index k",
		"$error.(*io/fs.PathError).Path":   "$e as *io/fs.PathError.Path",
		"$goid":                            "$g",
		"@n@libfoo.so.1:u8":                "n@{libfoo.so.1}:u8",
		"config@libfoo->depth":             "config@{libfoo}->depth",
		"n=$retval:s32 p:bytes[n]":         "p:bytes[$r:s32]",
		"(a) (b)":                          "b",
	} {
		values := parseOne(t, "app:f "+text).Values
		if got := tree(values[len(values)-1]); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestComparisonsOfTwoValues(t *testing.T) {
	for text, want := range map[string]string{
		"a < b":                  "a | ?b | b",
		"a+1 == b * 2":           "(+ a 1) | - | (* b 2)",
		"$retval != $arg3":       "$r | - | $3",
		"(a + b) / 2 > 1":        "(/ (+ a b) 2) | #1 | -",
		"flags & 4":              "(& flags 4) | #0 | -",
		"(int)x < 0":             "cast<int>(x) | #0 | -",
		"3 < len(s)":             "len(s) | #3 | -",
		"s == /tmp/a.txt":        "s | ?/tmp/a.txt | -",
		"s ~ tmp*":               "s | ?tmp* | -",
		"c == 'a' + 1":           "c | - | (+ a 1)",
		"$error != nil":          "$e | ?nil | nil",
		`m["k"] == "a" && b > 1`: "m key k | 'a | -",
	} {
		c := parseOne(t, "app:f if "+text).Condition
		for c.Left != nil {
			c = c.Left
		}
		other := "-"
		if c.Other != nil {
			other = tree(*c.Other)
		}
		got := tree(c.Value) + " | " + [...]string{"#", "'", "?", "-"}[c.Literal.Kind] + c.Literal.Text + " | " + other
		if got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

// C and Go agree on how these operators group.
func TestArithmeticGroupsAsInGo(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	var write func(depth int) string
	write = func(depth int) string {
		if depth == 0 {
			return fmt.Sprint(1 + random.IntN(9))
		}
		text := write(depth-1) + []string{"+", " - ", "*", " * -"}[random.IntN(4)] + write(random.IntN(depth))
		return []string{text, "( " + text + ")"}[random.IntN(2)]
	}
	var evaluate func(v Value) int64
	evaluate = func(v Value) int64 {
		if number, isConstant := v.integer(); isConstant {
			return number
		}
		a, b := evaluate(v.Operands[0]), int64(0)
		if len(v.Operands) > 1 {
			b = evaluate(v.Operands[1])
		}
		return map[Operator]int64{Add: a + b, Subtract: a - b, Multiply: a * b, Negate: -a}[v.Operator]
	}
	for range 300 {
		text := "(" + write(4) + ")"
		evaluated, err := types.Eval(token.NewFileSet(), nil, token.NoPos, text)
		if err != nil {
			t.Fatal(err)
		}
		want, _ := constant.Int64Val(evaluated.Value)
		if got := evaluate(parseOne(t, "app:f "+text).Values[0]); got != want {
			t.Fatalf("%s is %d, want %d", text, got, want)
		}
	}
}
