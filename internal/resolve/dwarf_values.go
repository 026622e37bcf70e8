package resolve

import (
	"errors"
	"fmt"
	"slices"

	"utrace/internal/dwarf/dwarfdata"
	"utrace/internal/dwarf/variable"
	"utrace/internal/fetch"
	"utrace/internal/resolve/place"
	"utrace/internal/spec"
)

func isVariable(value spec.Value) bool {
	return value.Root == spec.Variable || value.Root == spec.Parameters || value.Root == spec.Variables
}

func namesVariables(probe *spec.Probe) bool {
	var inCondition func(*spec.Condition) bool
	inCondition = func(c *spec.Condition) bool {
		return c != nil && (c.Left == nil && isVariable(c.Value) || inCondition(c.Left) || inCondition(c.Right))
	}
	return slices.ContainsFunc(probe.Values, isVariable) || inCondition(probe.Condition)
}

// prepareVariables gets the debug info before points are resolved, so that they
// gain from it too, and inflates side by side what variables will need.
func (b *binary) prepareVariables(point spec.Point) error {
	b.fetchSymbols()
	data, err := b.debugInfo(onNetwork)
	if err != nil {
		return err
	}
	sections := []dwarfdata.Section{dwarfdata.Abbrev, dwarfdata.Str, dwarfdata.Line, dwarfdata.Loclists, dwarfdata.Loc, dwarfdata.Rnglists}
	// Only the search for a function's copies reads every unit.
	if point.Kind != spec.Address && point.Kind != spec.Marker && !point.NamesFile() {
		sections = append(sections, dwarfdata.Info)
	}
	data.DWARF.Inflate(sections...)
	return nil
}

// variableValues compiles a variable, $params or $vars.
func (b *binary) variableValues(at spot, wanted spec.Value) ([]fetch.Value, error) {
	how := onNetwork
	if wanted.Text == "$args" {
		how = onDisk // it does without
	}
	data, err := b.debugInfo(how)
	if err != nil {
		return nil, err
	}
	point := b.sourcePoint(data, at)
	frame := b.debug.variables.At(point)
	if wanted.Root == spec.Variable {
		found, err := frame.Compile(wanted)
		if err != nil {
			return nil, errors.Join(data.Err(), err)
		}
		return withType(found, wanted)
	}
	if point.Function == nil {
		return nil, errors.Join(data.Err(), fmt.Errorf("the debug info describes no function at %#x", at.address))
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

// entryFrame is the frame of the function that starts at the spot, if the debug
// info on disk describes one in a language with types.
func (b *binary) entryFrame(at spot) *variable.Frame {
	data, err := b.debugInfo(onDisk)
	if err != nil || at.function == nil || at.function.goAssembly {
		return nil
	}
	point := data.PointAt(at.function.start)
	if !point.IsEntry || !point.Function.HasSignature() {
		return nil
	}
	return b.debug.variables.At(point)
}

// resultValues compiles $retval for a return instruction of the function that
// starts at the spot. known is false if the debug info gives no type.
func (b *binary) resultValues(at spot, wanted spec.Value) (values []fetch.Value, known bool, err error) {
	frame := b.entryFrame(at)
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

// asResult turns the name of a Go function's result into a form of $retval.
func (b *binary) asResult(at spot, value spec.Value) spec.Value {
	if value.Root == spec.Variable && at.function != nil && at.function.isGo {
		if frame := b.entryFrame(at); frame != nil && frame.IsResult(value.Identifier) {
			value.Root = spec.Result
		}
	}
	return value
}

// wherePossible moves a function's entry past its prologue if that makes more
// variables readable, as it does for the floats of unoptimised code.
func (r *reader) wherePossible(at spot) spot {
	if at.function == nil || at.kind != place.Entry || at.skip.IsSet() {
		return at
	}
	lacking := false
	for _, q := range r.questions {
		if root := q.value.Root; root == spec.Argument || root == spec.Register {
			return at
		}
		if isVariable(q.value) || q.value.Root == spec.Arguments {
			values, err := at.binary.values(at, q.value)
			lacking = lacking || err == nil && slices.ContainsFunc(values, lacksPart)
		}
	}
	if !lacking || at.function.isGo || at.binary.debug.data == nil {
		return at
	}
	if point, ok := at.binary.sourcePoint(at.binary.debug.data, at).AfterPrologue(); ok {
		at.address, at.kind, at.scope = point.Address, place.Line, &point
	}
	return at
}

func lacksPart(value fetch.Value) bool {
	return value.Unavailable.IsSet() && value.Unavailable != variable.NotSetYet || slices.ContainsFunc(value.Members, lacksPart)
}
