package values

import (
	"errors"
	"fmt"
	"slices"

	"utrace/internal/fetch"
	"utrace/internal/reason"
	"utrace/internal/spec"
)

// evaluator compiles values that are made of others, at one location. It leaves
// paths that start at a variable, an argument or the like to the Compiler.
type evaluator struct {
	at Location
	// crossing is nil unless the value is read at the return of the call that
	// begins at the location.
	crossing *crossing
	// afterwards is set while memory is read as it is at that return.
	afterwards bool
}

// missingOperand is the error for an operand that is rightly named, but cannot
// be read here. What is computed from it is unavailable for the same reason.
type missingOperand struct{ why reason.Reason }

func (m missingOperand) Error() string { return m.why.Text }

// values compiles one value or a set.
func (e evaluator) values(wanted spec.Value) ([]fetch.Value, error) {
	values, err := e.compile(wanted)
	if missing, isMissing := errors.AsType[missingOperand](err); isMissing {
		return []fetch.Value{{Name: wanted.Name, Size: wordSize, Unavailable: missing.why}}, nil
	}
	return values, err
}

func (e evaluator) compile(wanted spec.Value) ([]fetch.Value, error) {
	if wanted.Root == spec.After {
		e.afterwards = true
		return e.compile(continued(wanted.Operands[0], wanted))
	}
	if e.crossing != nil && wanted.Has(e.crossing.isGoResult) {
		e.afterwards = true
	}
	if wanted.IsSet() {
		return e.path(wanted)
	}
	value, err := e.converted(wanted)
	value.Name = wanted.Name
	return []fetch.Value{value}, err
}

// continued is inner with the name, the steps and the TYPE of outer.
func continued(inner, outer spec.Value) spec.Value {
	if len(outer.Steps) > 0 || outer.Type.Kind != spec.Natural {
		if inner.Type.Kind != spec.Natural {
			inner = spec.Value{Root: spec.Operation, Operator: spec.Identity, Operands: []spec.Value{inner}}
		}
		inner.Steps, inner.Type = slices.Concat(inner.Steps, outer.Steps), outer.Type
	}
	inner.Name, inner.Text = outer.Name, outer.Text
	return inner
}

// withSteps is value with further steps.
func withSteps(value spec.Value, steps ...spec.Step) spec.Value {
	return continued(value, spec.Value{Name: value.Name, Text: value.Text, Steps: steps})
}

// one compiles a value that another is made of.
func (e evaluator) one(wanted spec.Value) (fetch.Value, error) {
	values, err := e.compile(wanted)
	switch {
	case err != nil:
		return fetch.Value{}, err
	case len(values) != 1 || wanted.IsSet():
		return fetch.Value{}, fmt.Errorf("%s stands for several values", wanted.Text)
	case values[0].Unavailable.IsSet():
		return fetch.Value{}, missingOperand{values[0].Unavailable}
	}
	return values[0], nil
}

// followed compiles a value whose TYPE, if it has one, has no count that is a value.
func (e evaluator) followed(wanted spec.Value) (fetch.Value, error) {
	if wanted.Root != spec.Operation || len(wanted.Steps) > 0 {
		e = e.readingAll(wanted)
	}
	var err error
	if wanted.Steps, err = e.withSubscripts(wanted.Steps); err != nil {
		return fetch.Value{}, err
	}
	var root fetch.Value
	switch wanted.Root {
	case spec.Cast:
		return e.cast(wanted)
	case spec.Operation:
		return e.operation(wanted)
	case spec.Constant:
		root, err = constant(wanted)
	case spec.Length:
		root, err = e.length(wanted.Operands[0])
	default:
		values, err := e.path(wanted)
		if err != nil {
			return fetch.Value{}, err
		}
		return values[0], nil
	}
	if err != nil {
		return fetch.Value{}, err
	}
	return follow(operand{value: root}, wanted)
}

// path compiles a value that starts at something that the program has.
func (e evaluator) path(wanted spec.Value) (values []fetch.Value, err error) {
	if e.crossing != nil {
		wanted = e.at.Compiler.asResult(e.at, wanted)
	}
	if wanted.File != "" {
		values, err = e.at.Compiler.foreignValues(e.at, wanted)
	} else {
		values, err = e.at.Compiler.values(e.at, wanted)
	}
	if e.crossing != nil {
		for i := range values {
			values[i] = e.crossing.mark(values[i], wanted)
		}
	}
	return values, err
}

// withSubscripts compiles the indexes that are values.
func (e evaluator) withSubscripts(steps []spec.Step) ([]spec.Step, error) {
	steps = slices.Clone(steps)
	for i, step := range steps {
		if step.Operand == nil || step.Subscript != nil {
			continue
		}
		index, err := e.one(*step.Operand)
		if err == nil && (!index.IsText() || index.Length == nil) {
			index, err = asInteger(index, step.Operand.Text)
			index.Size = wordSize
		}
		if err != nil {
			return nil, err
		}
		steps[i].Subscript = &index
	}
	return steps, nil
}

func (e evaluator) length(wanted spec.Value) (fetch.Value, error) {
	value, err := e.one(wanted)
	if value.Count == nil && value.AsText != nil {
		value = *value.AsText
	}
	var count fetch.Expr
	switch {
	case err != nil:
		return fetch.Value{}, err
	case value.Count != nil:
		count = value.Count
	case value.Kind == fetch.String && value.Walked:
		return fetch.Value{}, fmt.Errorf("%s is an interface, which has no length; assert its type, as in len(v.(string))",
			wanted.Text)
	case value.Length != nil && !usesLocals(value.Length):
		count = value.Length
	case value.Kind == fetch.Array && value.Length == nil && !value.Cut:
		count = fetch.Constant(int64(len(value.Members)))
	case value.Kind == fetch.String && value.Length == nil && !usesLocals(value.Expr):
		count = value.Expr.Then(fetch.StringLength, int64(value.Size))
	case value.IsScalar() && value.Size == wordSize:
		return fetch.Value{}, fmt.Errorf("%s is a number or a pointer; if it points to text, write len(%[1]s:string)",
			wanted.Text)
	default:
		return fetch.Value{}, fmt.Errorf("len takes a string, an array or a container in the program's memory, "+
			"whose size is known; %s is none", wanted.Text)
	}
	return scalar(fetch.Signed, wordSize, count), nil
}

func usesLocals(expr fetch.Expr) bool { return fetch.Value{Expr: expr}.Uses(fetch.Local) }
