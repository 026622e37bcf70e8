package spec

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"unicode/utf16"
)

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const plain = "# shop\napp:f x if s == \"a # b\" # why\n\n  f()::{lambda()#1}::operator(), g\t\n"
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(plain)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for name, text := range map[string]string{
		"plain": plain, "BOM": "\ufeff" + plain, "UTF-16": string(wide), "no last newline": strings.TrimSpace(plain),
		"CRLF": strings.ReplaceAll(plain, "\n", " \r\n"), "CR": strings.ReplaceAll(plain, "\n", "\r"),
	} {
		probes, err := ParseFile("p", strings.NewReader(text))
		var got []string
		for _, probe := range probes {
			got = append(got, probe.Origin+" "+probe.Text)
		}
		want := `[p:2 app:f x if s == "a # b" p:4 f()::{lambda()#1}::operator() p:4 g]`
		if err != nil || fmt.Sprint(got) != want {
			t.Errorf("%s: got %s, %v", name, got, err)
		}
	}
	for text, want := range map[string]string{"f\n\nf $foo": "p:3: probe", "# f\n": "p holds no probes", "f\x00": "NUL"} {
		if _, err := ParseFile("p", strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestLinesInOneText(t *testing.T) {
	for text, want := range map[string]int{"app:f\napp:g x\n": 2, "app:f\n x\ny\n if x": 1, "# both\napp:f\r\napp:g": 2} {
		if probes, err := Parse(text); len(probes) != want {
			t.Errorf("%q: %d probes, %v", text, len(probes), err)
		}
	}
}

func TestHabitsAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"u:app:f":                 "write app:f",
		"uretprobe:/bin/app:f":    "write /bin/app:f%return",
		"usdt:app:shop:paid":      "write app:%shop:paid",
		"kprobe:do_sys_open":      "in the kernel",
		"tracepoint:sched:switch": "in the kernel",
		"app:f s=str($arg1)":      "write $arg1:string",
		"app:f buf($arg1, $arg2)": "write $arg1:bytes[$arg2]",
		"app:f arg0":              "counted from 1",
		"app:f retval":            "write $retval",
		"app:f { @n = count() }":  "no { action }",
		"app:f /x > 1/":           `"if CONDITION"`,
		"‘app:f’":                 "‘ is a typographic quote",
		"app:f if s == “a b”":     "“ is a typographic quote",
		"app:f if n == −1":        "− is a typographic minus",
		"app:f\u00a0x":            "no-break",
		"my apps/app:f":           `"my apps/app":FUNC`,
		"app:f;a = b":             "a space ends a pattern",
		"app:f\ng":                "a comma starts a new probe",
	} {
		probes, err := Parse(text)
		if err == nil {
			err = probes[0].Explain(errors.New("not found"))
		}
		if !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
