package fetch

import (
	"iter"
	"slices"
)

// OwnSteps yields the steps that read the value, less those of its members.
func (v Value) OwnSteps() iter.Seq[Step] {
	return func(yield func(Step) bool) { v.yieldOwnSteps(yield) }
}

// Steps yields the steps that read the value and all its members.
func (v Value) Steps() iter.Seq[Step] {
	return func(yield func(Step) bool) { v.yieldSteps(yield) }
}

func (v Value) yieldOwnSteps(yield func(Step) bool) bool {
	if v.Unavailable.IsSet() {
		return true
	}
	for _, binding := range v.Let {
		if !binding.Expr.yieldSteps(yield) {
			return false
		}
	}
	return v.Expr.yieldSteps(yield) && v.Length.yieldSteps(yield)
}

func (v Value) yieldSteps(yield func(Step) bool) bool {
	if v.Unavailable.IsSet() {
		return true
	}
	return v.yieldOwnSteps(yield) && !slices.ContainsFunc(v.Members, func(m Value) bool { return !m.yieldSteps(yield) })
}

func (e Expr) yieldSteps(yield func(Step) bool) bool {
	return !slices.ContainsFunc(e, func(step Step) bool { return !yield(step) })
}

// Uses reports whether reading the value takes any of the operations.
func (v Value) Uses(ops ...Op) bool {
	return !v.yieldSteps(func(step Step) bool { return !slices.Contains(ops, step.Op) })
}

// RewriteOwn returns the value with each of its expressions changed, less those
// of its members.
func (v Value) RewriteOwn(change func(Expr) Expr) Value {
	v.Let = slices.Clone(v.Let)
	for i := range v.Let {
		v.Let[i].Expr = change(v.Let[i].Expr)
	}
	for _, expr := range [...]*Expr{&v.Expr, &v.Length, &v.NonNil, &v.Count} {
		if *expr != nil {
			*expr = change(*expr)
		}
	}
	if v.AsText != nil {
		v.AsText = new(v.AsText.Rewrite(change))
	}
	return v
}

// Rewrite returns the value with every expression in it changed.
func (v Value) Rewrite(change func(Expr) Expr) Value {
	v = v.RewriteOwn(change)
	v.Members = slices.Clone(v.Members)
	for i, member := range v.Members {
		v.Members[i] = member.Rewrite(change)
	}
	return v
}
