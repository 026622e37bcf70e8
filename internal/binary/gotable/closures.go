package gotable

import (
	"cmp"
	"slices"
	"strings"

	"utrace/internal/binary/symname"
)

// When Go inlines a function, it copies the function's closures and names the
// copies after the caller. Only their place in the source tells what they are.

// IsClosure recognises the names of function literals, and of the bodies of
// loops that range over a function.
func IsClosure(name string) bool { return enclosing(name) != name }

// enclosing returns main.f for main.f.func1, main.f.func1.2 and main.f-range1.
func enclosing(name string) string {
	outermost := name
	for {
		stem := strings.TrimRight(name, "0123456789")
		switch {
		case stem == name:
			return outermost
		case strings.HasSuffix(stem, ".func"):
			name = strings.TrimSuffix(stem, ".func")
			outermost = name
		case strings.HasSuffix(stem, "-range"):
			name = strings.TrimSuffix(stem, "-range")
			outermost = name
		case strings.HasSuffix(stem, "."):
			name = strings.TrimSuffix(stem, ".")
		default:
			return outermost
		}
	}
}

// definition is where the source has a function.
type definition struct {
	name, file string
	line       int
}

// Closures groups the closures that are one in the source.
type Closures struct {
	// Copies lists the other names of a closure, under the name that Go prints for it.
	Copies map[string][]string
	// Doubtful marks those that share a line which has copies, so that the copies cannot be told apart.
	Doubtful map[string]bool
}

// Closures reads every function's inline tree, so it is slow for a large program.
func (t *Table) Closures() Closures {
	named, closures := t.definitions()
	slices.SortFunc(closures, func(a, b definition) int {
		return cmp.Or(cmp.Compare(a.file, b.file), cmp.Compare(a.line, b.line), cmp.Compare(a.name, b.name))
	})
	closures = slices.Compact(closures)
	found := Closures{map[string][]string{}, map[string]bool{}}
	for len(closures) > 0 {
		n := 1
		for n < len(closures) && closures[n].file == closures[0].file && closures[n].line == closures[0].line {
			n++
		}
		if n > 1 {
			found.add(closures[:n], named)
		}
		closures = closures[n:]
	}
	return found
}

// add sorts the closures of one line. The original is named after the last function that begins before it.
func (c Closures) add(closures []definition, named map[string]definition) {
	var originals, copies []string
	begins := func(closure definition) int {
		if outer := named[enclosing(closure.name)]; outer.file == closure.file && outer.line <= closure.line {
			return outer.line
		}
		return 0
	}
	last := begins(slices.MaxFunc(closures, func(a, b definition) int { return begins(a) - begins(b) }))
	for _, closure := range closures {
		if name := symname.GoPrinted(closure.name); begins(closure) == last {
			originals = append(originals, name)
		} else {
			copies = append(copies, name)
		}
	}
	originals, copies = slices.Compact(originals), slices.Compact(copies)
	for _, original := range originals {
		switch {
		case last == 0 || len(copies) == 0:
		case len(originals) == 1:
			c.Copies[original] = copies
		default:
			c.Doubtful[original] = true
		}
	}
}

// definitions returns the named functions, and the closures with their inlined copies.
func (t *Table) definitions() (named map[string]definition, closures []definition) {
	named = make(map[string]definition, t.count)
	var lastLines []int
	for i := range t.count {
		r, ok := t.record(i)
		if !ok {
			continue
		}
		line := cmp.Or(int(r.startLine), int(t.value(r.lines, 0)))
		d := definition{stringAt(t.names, r.nameOffset), t.file(&r, 0), line}
		if IsClosure(d.name) {
			closures, lastLines = append(closures, d), append(lastLines, t.lastLine(&r))
		} else {
			named[d.name] = d
		}
	}
	for _, inlined := range t.Copies(IsClosure) {
		d := definition{inlined.Name, inlined.File, inlined.Line}
		if !t.hasStartLines {
			d.line = 0
			for i, last := range lastLines {
				if around := closures[i]; around.file == d.file && around.line <= inlined.Line && inlined.Line <= last {
					d.line = max(d.line, around.line)
				}
			}
		}
		if d.line > 0 {
			closures = append(closures, d)
		}
	}
	return named, closures
}

// lastLine is the highest line of a function's own code.
func (t *Table) lastLine(r *record) int {
	tree, _ := t.inlineTree(r, nil)
	last := int32(0)
	for run := range t.runs(r.lines) {
		if run.value > last && t.value(tree.indexes, run.start) < 0 {
			last = run.value
		}
	}
	return int(last)
}
