package fetch

import (
	"slices"
	"testing"
)

func TestSharingPicksPastWhatLiesAbove(t *testing.T) {
	a, b := InRegister(1).Deref(8), InRegister(2).Deref(8)
	got := Sharing(a, func(a Expr) Expr {
		return Sharing(b, func(b Expr) Expr { return b.Combine(Subtract, a).Combine(Add, b) })
	})
	want := slices.Concat(a, b, Expr{
		{Pick, 0}, {Pick, 2}, {Subtract, 0}, {Pick, 1}, {Add, 0}, {Swap, 0}, {Drop, 0}, {Swap, 0}, {Drop, 0},
	})
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
