package fetch

import (
	"slices"
	"sync/atomic"
)

// shared stands in for a word of Sharing until its place on the stack is known.
const shared Op = 255

var lastShared atomic.Int64

// Sharing evaluates word once, however often the expression that body returns uses it.
func Sharing(word Expr, body func(word Expr) Expr) Expr {
	if len(word) == 1 {
		return body(word)
	}
	placeholder := Step{shared, lastShared.Add(1)}
	steps := slices.Clone(body(Expr{placeholder}))
	above := 0
	for i, step := range steps {
		if step == placeholder {
			steps[i] = Step{Pick, int64(above)}
		}
		above += step.Op.growth()
	}
	return slices.Concat(word, steps, Expr{{Swap, 0}, {Drop, 0}})
}
