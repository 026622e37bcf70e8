package place

import (
	"slices"

	"utrace/internal/binary/isa"
	"utrace/internal/fetch"
	"utrace/internal/reason"
)

// Needs is the state of the program that values are read from.
type Needs struct {
	Registers isa.RegisterSet
	Memory    bool
}

// Add includes what the values read.
func (n *Needs) Add(values ...fetch.Value) {
	for i := range values {
		n.addSteps(values[i])
		n.Add(values[i].Members...)
	}
}

func (n *Needs) addSteps(v fetch.Value) {
	if v.Unavailable.IsSet() {
		return
	}
	n.Memory = n.Memory || v.Kind == fetch.String
	for step := range v.OwnSteps() {
		n.Memory = n.Memory || step.Op == fetch.Load || step.Op == fetch.StringLength
		if step.Op == fetch.Register {
			n.Registers |= isa.SetOf(int(step.Arg))
		}
	}
}

func (n *Needs) meet(other Needs) bool {
	return n.Registers&other.Registers != 0 || n.Memory && other.Memory
}

// Preserves reports whether the state is at the site's Address as at its Point.
func (s Site) Preserves(needs Needs) bool { return !needs.meet(s.lost) }

// Rebase turns a value that holds at the site's Point into one that holds at its
// Address. If the probe had to pass an instruction that may change the value,
// it is unavailable.
func (p *Placer) Rebase(s Site, v fetch.Value) fetch.Value {
	if s.Address == s.Point {
		return v
	}
	var needs Needs
	needs.addSteps(v)
	// Members that follow links depend on one another.
	if slices.ContainsFunc(v.Members, func(member fetch.Value) bool { return member.Let != nil }) {
		needs.Add(v)
	}
	needs.Registers &^= isa.SetOf(p.abi.ProgramCounter)
	if !s.Preserves(needs) {
		v.Unavailable = reason.Overwritten.Because("may have changed before the first instruction that can be probed")
		v.Expr, v.Length = nil, nil
	}
	v = v.RewriteOwn(func(expr fetch.Expr) fetch.Expr { return p.rebase(s, expr) })
	v.Members = slices.Clone(v.Members)
	for i, member := range v.Members {
		v.Members[i] = p.Rebase(s, member)
	}
	return v
}

func (p *Placer) rebase(s Site, expr fetch.Expr) fetch.Expr {
	var rebased fetch.Expr
	for _, step := range expr {
		switch step {
		case fetch.Step{Op: fetch.Register, Arg: int64(p.abi.StackPointer)}:
			rebased = append(rebased, fetch.Expr{step}.Plus(s.StackDelta)...)
		case fetch.Step{Op: fetch.Register, Arg: int64(p.abi.ProgramCounter)}:
			rebased = append(rebased, fetch.AtAddress(s.Point)...)
		default:
			rebased = append(rebased, step)
		}
	}
	return rebased
}
