package e2e

import (
	"encoding/csv"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"utrace/internal/dev/fixture"
)

var recordReleased = flag.Bool("record-released", false, "record the missing outputs in testdata/released from $UTRACE_BINARY")

// Scripts were written against the first release, so all that it offered must still be there.
func TestReleasedInterface(t *testing.T) {
	t.Parallel()
	commands, err := os.ReadFile(fixture.Source("released/commands"))
	if err != nil {
		t.Fatal(err)
	}
	for _, line := range regexp.MustCompile(`(?m)^((\w+)\S*) +(.*)`).FindAllStringSubmatch(string(commands), -1) {
		name, kind, script := line[1], line[2], line[3]
		compare := map[string]func(was, is string) []string{"help": lostFlags, "json": lostJSON, "csv": lostCSV}[kind]
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			left := runBesideShop(t, script)
			if compare == nil {
				left.Stdout = ""
			}
			status := fmt.Sprint("status ", left.Status)
			wasStatus, was, _ := strings.Cut(releasedAnswer(t, name, status+"\n"+left.Stdout), "\n")
			if status != wasStatus {
				t.Fatalf("%s\nhad %s, and has %s:\n%s", script, wasStatus, status, left.Stderr)
			}
			if compare == nil {
				return
			}
			if was == "" {
				t.Fatal("no output was recorded")
			}
			if lost := compare(was, left.Stdout); lost != nil {
				t.Errorf("%s\n%s\nin:\n%s", script, strings.Join(lost, "\n"), left.Stdout)
			}
		})
	}
}

// runBesideShop takes the paths of this machine out of the output.
func runBesideShop(t *testing.T, script string) result {
	t.Helper()
	shop := fixture.Build(t, fixture.Program{Sources: []string{"released/shop.c"}, Flags: []string{"-O2", "-g"}})
	command := exec.Command("sh", "-c", `utrace() { "$0" "$@"; }; `+script, utracePath(t))
	command.Dir, command.Env = filepath.Dir(shop), utraceCommand(t).Env
	left := runCommand(t, command)
	left.Stdout = strings.NewReplacer(command.Dir, "/app", fixture.Root(), "/src").Replace(left.Stdout)
	return left
}

func releasedAnswer(t *testing.T, name, present string) string {
	t.Helper()
	path := fixture.Source("released/" + name + ".golden")
	answer, err := os.ReadFile(path)
	if os.IsNotExist(err) && *recordReleased {
		answer, err = []byte(present), os.WriteFile(path, []byte(present), 0o644)
	}
	if err != nil {
		t.Fatal(err)
	}
	return string(answer)
}

// lostFlags compares each flag's names, and whether it takes a value.
func lostFlags(was, is string) (lost []string) {
	flagsOf := func(help string) (flags []string) {
		for _, m := range regexp.MustCompile(`(?m)^ {2,6}(?:(-\w), )?(--[\w-]+)( [A-Z])?`).FindAllStringSubmatch(help, -1) {
			value := map[bool]string{true: " VALUE"}[m[3] != ""]
			flags = append(flags, m[2]+value)
			if m[1] != "" {
				flags = append(flags, m[1]+" for "+m[2])
			}
		}
		return flags
	}
	present := flagsOf(is)
	for _, flag := range flagsOf(was) {
		if !slices.Contains(present, flag) {
			lost = append(lost, "no "+flag)
		}
	}
	return lost
}

// jsonNode is a JSON value whose objects keep the order of their keys.
type jsonNode struct {
	kind, text string
	keys       []string
	members    []jsonNode
}

// readJSONNodes reads values up to the end of the input, or of the array or object that it is in.
func readJSONNodes(decoder *json.Decoder, inObject bool) (parent jsonNode, err error) {
	for decoder.More() {
		token, err := decoder.Token()
		if inObject && err == nil {
			parent.keys = append(parent.keys, fmt.Sprint(token))
			token, err = decoder.Token()
		}
		node := jsonNode{kind: fmt.Sprintf("%T", token), text: fmt.Sprint(token)}
		switch token := token.(type) {
		case json.Number:
			node.kind = kindOfField(token.String())
		case json.Delim:
			if node, err = readJSONNodes(decoder, token == '{'); err == nil {
				_, err = decoder.Token()
			}
			node.kind = map[json.Delim]string{'{': "object", '[': "array"}[token]
		}
		if err != nil {
			return parent, err
		}
		parent.members = append(parent.members, node)
	}
	return parent, nil
}

func lostJSON(was, is string) []string {
	var trees [2]jsonNode
	for i, text := range []string{was, is} {
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		var err error
		if trees[i], err = readJSONNodes(decoder, false); err != nil {
			return []string{err.Error()}
		}
	}
	if before, now := len(trees[0].members), len(trees[1].members); now != before {
		return []string{fmt.Sprintf("%d lines have become %d", before, now)}
	}
	return trees[0].lostIn(trees[1], "line")
}

// steadyJSON matches the paths whose values do not depend on the machine or the moment.
var steadyJSON = regexp.MustCompile(`^line\[\d+\]\.(event|count|counter-value|status|kind|unit|metric-unit|runs|total|weight|` +
	`undecided|args\..*|truncated.*|summary\.(events|lost)|latency\.(calls|unfinished)|hist\..*|` +
	`groups\[\d+\]\.(count|weight|values\.(name|comm|\$?retval)))$`)

func (was jsonNode) lostIn(is jsonNode, path string) (lost []string) {
	switch {
	case is.kind != was.kind:
		return []string{fmt.Sprintf("%s was %s, and is %s", path, was.kind, is.kind)}
	case is.text != was.text && steadyJSON.MatchString(path):
		return []string{fmt.Sprintf("%s was %s, and is %s", path, was.text, is.text)}
	case len(was.members) > 0 && len(is.members) == 0:
		return []string{path + " is empty"}
	}
	previous := -1
	for i, member := range was.members {
		if was.keys == nil {
			// How many buckets or frames there are depends on the run.
			if i < len(is.members) {
				lost = append(lost, member.lostIn(is.members[i], fmt.Sprintf("%s[%d]", path, i))...)
			}
			continue
		}
		key := path + "." + was.keys[i]
		switch place := slices.Index(is.keys, was.keys[i]); {
		case place < 0:
			lost = append(lost, key+" is missing")
		case place < previous:
			lost = append(lost, key+" has moved")
		default:
			previous = place
			lost = append(lost, member.lostIn(is.members[place], key)...)
		}
	}
	return lost
}

// kindOfField keeps a word as it is. Sentences and offsets may change, and an empty field may gain a note.
func kindOfField(field string) string {
	for kind, pattern := range map[string]string{
		"an integer": `^-?\d+$`, "a decimal": `^-?\d+\.\d+$`, "a percentage": `^\d+\.\d+%$`,
		"a remark": `^$|^[^<]* `, "a site": `^\w+\+\d+$`, "a stack": `^\S+;\S+$`,
	} {
		if regexp.MustCompile(pattern).MatchString(field) {
			return kind
		}
	}
	return field
}

func lostCSV(was, is string) (lost []string) {
	var tables [2][][]string
	for i, text := range []string{was, is} {
		reader := csv.NewReader(strings.NewReader(text))
		reader.FieldsPerRecord = -1
		var err error
		if tables[i], err = reader.ReadAll(); err != nil {
			return []string{err.Error()}
		}
	}
	if before, now := len(tables[0]), len(tables[1]); now != before {
		return []string{fmt.Sprintf("%d rows have become %d", before, now)}
	}
	for row, fields := range tables[0] {
		for i, field := range fields {
			if now := tables[1][row]; i >= len(now) || kindOfField(now[i]) != kindOfField(field) {
				lost = append(lost, fmt.Sprintf("field %d of row %d was %q", i+1, row+1, field))
			}
		}
	}
	return lost
}

func TestBreaksOfTheReleasedInterfaceAreNoticed(t *testing.T) {
	t.Parallel()
	const object, row, help = `{"count":1,"a":{"b":[2.5],"c":"x"}}`, "1,,app:f,2.5", "  -e, --event PROBE   a probe"
	for _, c := range []struct {
		lost          func(was, is string) []string
		was, extended string
		broken        []string
	}{
		{lostJSON, object, `{"new":0,"count":1,"a":{"b":[3.5,1],"d":0,"c":"y"}}`, []string{
			"", `{"count":1}`, `{"a":{"b":[2.5],"c":"x"},"count":1}`, strings.Replace(object, "1", "2", 1),
			strings.Replace(object, "2.5", `"2.5"`, 1), strings.Replace(object, "2.5", "", 1), object + object,
		}},
		{lostCSV, row, "7,,app:f,0.1,new", []string{"", "1,,app:f", "1,2,,app:f,2.5", "1,,app:g,2.5", "1.0,,app:f,2.5"}},
		{lostFlags, help, help + "\n      --new", []string{"      --event PROBE", "  -e, --event   a probe"}},
	} {
		if lost := c.lost(c.was, c.extended); lost != nil {
			t.Errorf("%s only adds to %s, but: %s", c.extended, c.was, lost)
		}
		for _, broken := range c.broken {
			if c.lost(c.was, broken) == nil {
				t.Errorf("%q passes for %q", broken, c.was)
			}
		}
	}
}
