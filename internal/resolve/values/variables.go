package values

import (
	"errors"
	"fmt"
	"slices"

	"utrace/internal/binary"
	"utrace/internal/dwarf/debuginfo"
	"utrace/internal/dwarf/dwarfdata"
	"utrace/internal/dwarf/variable"
	"utrace/internal/fetch"
	"utrace/internal/reason"
	"utrace/internal/spec"
)

func isVariable(value spec.Value) bool {
	return value.Root == spec.Variable || value.Root == spec.Parameters || value.Root == spec.Variables
}

// NamesVariables reports whether a probe has a value that only debug info can give.
func NamesVariables(probe *spec.Probe) bool {
	return probe.Has(isVariable)
}

// PrepareVariables gets the debug info before points are resolved, so that they
// gain from it too, and inflates side by side what variables will need.
func (c *Compiler) PrepareVariables(point spec.Point) error {
	c.file.FetchDebugFile()
	data, err := c.file.DebugInfo(binary.OnNetwork)
	if err != nil {
		return err
	}
	sections := []dwarfdata.Section{
		dwarfdata.Abbrev, dwarfdata.Str, dwarfdata.Line, dwarfdata.Loclists, dwarfdata.Loc, dwarfdata.Rnglists,
	}
	// Only the search for a function's copies reads every unit.
	if point.Kind != spec.Address && point.Kind != spec.Marker && !point.NamesFile() {
		sections = append(sections, dwarfdata.Info)
	}
	data.DWARF.Inflate(sections...)
	return nil
}

// variableValues compiles a variable, $params or $vars.
func (c *Compiler) variableValues(at Location, wanted spec.Value) ([]fetch.Value, error) {
	how := binary.OnNetwork
	if wanted.Text == "$args" {
		how = binary.OnDisk // it does without
	}
	data, err := c.file.DebugInfo(how)
	if err != nil {
		return nil, err
	}
	point := at.sourcePoint(data)
	frame := c.frame(data, point)
	if wanted.Root == spec.Variable {
		found, err := frame.Compile(wanted)
		if err != nil {
			return nil, errors.Join(data.Err(), err)
		}
		return withType(found, wanted)
	}
	if point.Function == nil {
		return nil, errors.Join(data.Err(), fmt.Errorf("the debug info describes no function at %#x", at.Address))
	}
	locals := slices.DeleteFunc(frame.Locals(), func(v variable.Variable) bool {
		return wanted.Root == spec.Parameters && !v.IsParameter
	})
	return readAll(frame, locals), nil
}

// readAll shares out what a site can read, so that large structs leave room for the rest.
func readAll(frame *variable.Frame, variables []variable.Variable) []fetch.Value {
	values := make([]fetch.Value, len(variables))
	for i, v := range variables {
		values[i] = frame.Read(v, max(1, min(variable.MaxLeaves, 2*variable.MaxLeaves/len(variables))))
	}
	return values
}

func withType(found variable.Operand, wanted spec.Value) ([]fetch.Value, error) {
	value, err := retype(operand{value: found.Value, address: found.Address}, wanted)
	return []fetch.Value{value}, err
}

// entryFrame is the frame of the function that starts at the location, if the debug
// info on disk describes one in a language with types.
func (c *Compiler) entryFrame(at Location) *variable.Frame {
	data, err := c.file.DebugInfo(binary.OnDisk)
	if err != nil || at.Function == nil || at.Function.GoAssembly {
		return nil
	}
	point := c.file.EntryOf(data, at.Function)
	if !point.IsEntry || !point.Function.HasSignature() {
		return nil
	}
	return c.frame(data, point)
}

// resultValues compiles $retval for a return instruction of the function that
// starts at the location. known is false if the debug info gives no type.
func (c *Compiler) resultValues(at Location, wanted spec.Value) (values []fetch.Value, known bool, err error) {
	frame := c.entryFrame(at)
	if frame == nil {
		return nil, false, nil
	}
	found, err := frame.Result(wanted)
	if err != nil {
		return nil, true, err
	}
	values, err = withType(found, wanted)
	return values, true, err
}

// errorValues compiles $error as resultValues does $retval.
func (c *Compiler) errorValues(at Location, wanted spec.Value) ([]fetch.Value, error) {
	frame := c.entryFrame(at)
	if frame == nil {
		return nil, reason.NoErrorResult.Because("no debug info says what the function returns")
	}
	found, err := frame.Error(wanted)
	if err != nil {
		return nil, err
	}
	return withType(found, wanted)
}

// asResult turns the name of a Go function's result into a form of $retval.
func (c *Compiler) asResult(at Location, value spec.Value) spec.Value {
	if value.Root == spec.Variable && at.Function != nil && at.Function.Go {
		if frame := c.entryFrame(at); frame != nil && frame.IsResult(value.Identifier) {
			value.Root = spec.Result
		}
	}
	return value
}

// PastPrologue returns the end of the prologue of the function that starts at the
// location, if more variables can be read there, as the floats of unoptimised code can.
func (r *Reader) PastPrologue(at Location) (point debuginfo.Point, better bool) {
	lacking := false
	for _, q := range r.requests {
		if q.whole().Has(func(v spec.Value) bool { return v.Root == spec.Argument || v.Root == spec.Register }) {
			return point, false
		}
		for _, side := range q.sides() {
			if !side.Has(isVariable) && side.Root != spec.Arguments {
				continue
			}
			values, err := evaluator{at: at}.values(side)
			lacking = lacking || err == nil && slices.ContainsFunc(values, lacksPart)
		}
	}
	if !lacking || at.Function.Go {
		return point, false
	}
	data, err := at.Compiler.file.DebugInfo(binary.OnDisk)
	if err != nil {
		return point, false
	}
	return at.sourcePoint(data).AfterPrologue()
}

// Variables returns what $vars reads at a location, and with globals, those too.
func (c *Compiler) Variables(at Location, globals bool) ([]fetch.Value, error) {
	locals, err := c.variableValues(at, spec.Value{Root: spec.Variables})
	if err != nil || !globals {
		return locals, err
	}
	data, _ := c.file.DebugInfo(binary.OnDisk) // the locals came from it
	frame, all := c.frame(data, at.sourcePoint(data)), locals
	for _, v := range frame.Globals() {
		if !slices.ContainsFunc(locals, func(local fetch.Value) bool { return local.Name == v.Name }) {
			all = append(all, frame.Read(v, 1))
		}
	}
	return all, nil
}

// Call compiles what tells the calls of a function apart, at its first instruction.
func (c *Compiler) Call(entry uint64) (fetch.Expr, error) {
	data, err := c.file.DebugInfo(binary.OnDisk)
	if err != nil {
		return nil, err
	}
	return c.frame(data, data.PointAt(entry)).Call()
}

func (c *Compiler) frame(data *debuginfo.Data, point debuginfo.Point) *variable.Frame {
	if c.variablesOf != data {
		c.variables, c.variablesOf = variable.NewProgram(data, c.linkage), data
		if c.file.GoTable() != nil {
			c.variables.ReadGo = c.readGo
		}
	}
	return c.variables.At(point)
}

func lacksPart(value fetch.Value) bool {
	return value.Unavailable.IsSet() && value.Unavailable != variable.NotSetYet ||
		slices.ContainsFunc(value.Members, lacksPart)
}
