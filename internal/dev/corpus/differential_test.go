package corpus

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"utrace/internal/dev/fixture"
)

// agreement sums up one comparison with callgrind.
type agreement struct {
	functions, called, explained int
	calls                        int64
}

// comparison is a command, and the file in which every function is probed.
type comparison struct {
	command
	// file is a private copy.
	file string
	// varying, if set, is part of the names of the functions whose calls depend on
	// the addresses of the heap, and so differ from run to run.
	varying string
}

// withCallgrind traces the command once for each set of flags.
func (c comparison) withCallgrind(t *testing.T, modes ...[]string) {
	t.Helper()
	calls, untraced := c.callgrind(t, c.file)
	functions := functionsOf(t, c.file)
	// valgrind adds variables, and a program may do something for each.
	printed := command{[]string{"/usr/bin/env", "-0"}, c.env}.run(t, "valgrind", "--quiet", "--tool=none")
	c.env = strings.FieldsFunc(printed, func(r rune) bool { return r == 0 })
	for _, flags := range modes {
		// callgrind knows no inlined copies, and no readable names that are unique.
		rows, traced := c.stat(t, append(flags, "--no-inlines", "--no-demangle", "-e", "'"+c.file+"':*")...)
		if traced != untraced {
			t.Errorf("%v: the output differs under utrace", flags)
		}
		byName := map[string]row{}
		for event, r := range rows {
			_, name, _ := strings.Cut(event, ":")
			byName[name] = r
		}
		var sum agreement
		for _, name := range slices.Sorted(maps.Keys(functions)) {
			if f := functions[name]; !f.isIFunc && (c.varying == "" || !strings.Contains(name, c.varying)) {
				sum.add(t, name, f.callsAmong(calls), byName[name])
			}
		}
		const fewest = 30
		if sum.called < fewest {
			t.Errorf("callgrind saw calls of only %d functions", sum.called)
		}
		t.Logf("%v: %d functions, %d of them called, %d calls; %d differ and say why",
			flags, sum.functions, sum.called, sum.calls, sum.explained)
	}
}

// callsAmong counts a .part only if the function has no other code.
func (f *function) callsAmong(calls map[uint64]int64) (sum int64) {
	entries := f.entries
	if len(entries) == 0 {
		entries = f.rests
	}
	for address := range entries {
		sum += calls[address]
	}
	return sum
}

func (a *agreement) add(t *testing.T, name string, want int64, got row) {
	t.Helper()
	a.functions++
	a.calls += want
	if want > 0 {
		a.called++
	}
	switch {
	case got.Event == "":
		t.Errorf("%s has no event", name)
	case got.Count == want:
	// callgrind takes any jump to a first instruction for a call.
	case got.Status != "ok", got.Count < want && strings.Contains(got.caveats(), "jumps back to its first instruction"):
		a.explained++
		t.Logf("%s: callgrind %d, utrace %v", name, want, got)
	default:
		t.Errorf("%s: callgrind %d, utrace %v", name, want, got)
	}
}

func TestShellAgreesWithCallgrind(t *testing.T) {
	t.Parallel()
	shell := fixture.Copy(t, "zsh")
	script := strings.Join([]string{
		"typeset -A seen",
		`for word in {a..e}{1..9}; do seen[${word[1]}]+="${(U)word} "; done`,
		`twice() { print -r -- $(( $1 * 2 )) ${(o)${(k)seen}} }`,
		"twice 21",
	}, "\n")
	comparison{command: command{words: []string{shell, "-f", "-c", script}}, file: shell}.withCallgrind(t, nil)
}
