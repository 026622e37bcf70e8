package values

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"utrace/internal/binary"
	"utrace/internal/binary/linkage"
	"utrace/internal/fetch"
	"utrace/internal/spec"
)

// Process is what is known of the traced program's files before it is probed.
type Process interface {
	// Program is nil if no command or process is traced.
	Program() *Compiler
	// Files are those that it is known to load, the program first.
	Files() []*Compiler
	// Open returns the file that a TARGET names.
	Open(target string) (*Compiler, error)
}

// foreignValues compiles a global of the file that wanted names.
func (c *Compiler) foreignValues(at Location, wanted spec.Value) ([]fetch.Value, error) {
	holder, err := c.Process.Open(wanted.File)
	if err != nil {
		return nil, err
	}
	if holder == c {
		return c.values(at, wanted)
	}
	program := c.Process.Program()
	if program == nil {
		return nil, errors.New("a global of another file can be read only with a command or -p")
	}
	bias, err := linkage.Bias(holder.file.File, program.file.File, program == c)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", wanted.Text, err)
	}
	// The indexes belong to the probed file, so they stay out of the relocation.
	var indexes []fetch.Expr
	wanted.Steps = slices.Clone(wanted.Steps)
	for i, step := range wanted.Steps {
		if step.Subscript != nil {
			wanted.Steps[i].Subscript = new(step.Subscript.Rewrite(func(index fetch.Expr) fetch.Expr {
				indexes = append(indexes, index)
				return fetch.Expr{{Op: fetch.Saved, Arg: int64(len(indexes) - 1)}}
			}))
		}
	}
	values, err := holder.values(Location{Compiler: holder}, wanted)
	if err != nil {
		return nil, err
	}
	if values[0].Uses(fetch.GoWalk) {
		return nil, fmt.Errorf("%s: Go's interfaces and maps are read only in the probed file", wanted.Text)
	}
	withIndexes := substitute(fetch.Saved, func(number int64) fetch.Expr { return indexes[number] })
	return []fetch.Value{relocate(values[0], bias).Rewrite(withIndexes)}, nil
}

// substitute returns a change that replaces each step with op by what with makes of its argument.
func substitute(op fetch.Op, with func(arg int64) fetch.Expr) func(fetch.Expr) fetch.Expr {
	return func(expr fetch.Expr) (changed fetch.Expr) {
		for _, step := range expr {
			if step.Op == op {
				changed = append(changed, with(step.Arg)...)
			} else {
				changed = append(changed, step)
			}
		}
		return changed
	}
}

// relocate makes the link-time addresses in a value those of a file that was
// loaded with bias. Members share one search for that file.
func relocate(value fetch.Value, bias fetch.Expr) fetch.Value {
	const local = fetch.MaxLocals - 1
	// Only the search shows that this process has the file's thread-locals.
	checked := func(int64) fetch.Expr { return bias.Then(fetch.Drop, 0).Then(fetch.ThreadPointer, 0) }
	value = value.RewriteOwn(substitute(fetch.Address, bias.Plus))
	if len(value.Members) > 0 {
		value.Let = slices.Concat([]fetch.Binding{{Local: local, Expr: bias}}, value.Let)
		members := fetch.Value{Members: value.Members}
		value.Members = members.Rewrite(substitute(fetch.Address, fetch.InLocal(local).Plus)).Members
	}
	return value.Rewrite(substitute(fetch.ThreadPointer, checked))
}

// FindGlobals gives a File to each name in the probe that none of the locations
// knows, if another file of the process has a global of that name. It returns
// notes that say so.
func FindGlobals(probe *spec.Probe, locations []Location) (notes []string) {
	var visit func(value *spec.Value)
	visit = func(value *spec.Value) {
		for inner := range value.Inner() {
			visit(inner)
		}
		if value.File != "" || value.Root != spec.Variable && value.Root != spec.Symbol || len(locations) == 0 {
			return
		}
		isKnown := func(at Location) bool { return at.Compiler.knows(at, *value, binary.OnNetwork) }
		if slices.ContainsFunc(locations, isKnown) {
			return
		}
		for _, other := range locations[0].Compiler.Process.Files() {
			if other.knows(Location{Compiler: other}, *value, binary.OnDisk) {
				value.File = other.file.Path
				notes = append(notes, fmt.Sprintf("%s is a global of %s", value.Identifier, filepath.Base(value.File)))
				return
			}
		}
	}
	for value := range probe.Sides() {
		visit(value)
	}
	return notes
}

// knows reports whether the name that a value starts with means something at a location.
func (c *Compiler) knows(at Location, value spec.Value, reach binary.Reach) bool {
	if value.Root == spec.Symbol {
		_, err := c.global(value)
		return err == nil || errors.Is(err, errAmbiguous)
	}
	data, err := c.file.DebugInfo(reach)
	return err == nil && (c.frame(data, at.sourcePoint(data)).Knows(value) || isResult(c.asResult(at, value)))
}
