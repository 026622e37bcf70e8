// Reaches each function in every way for which Go makes a piece of code, and
// prints the calls that each counted itself. It builds with Go 1.18 and later.
package main

import (
	"fmt"
	"sort"
	"sync"
)

var calls [16]int

var names = map[int]string{
	0: "main.small", 1: "main.point.Inlined", 2: "main.point.Kept", 3: "main.(*point).Move", 4: "main.generic",
	5: "main.keptGeneric", 6: "main.(*box).Put", 7: "main.adder.func1", 8: "main.started", 9: "main.deferred",
	10: "main.adder", 11: "main.branching", 12: "main.outer",
}

func small(n int) { calls[0] += n }

type point struct{ x, y int }

func (p point) Inlined() { calls[1] += p.x }

//go:noinline
func (p point) Kept() { calls[2] += p.x }

func (p *point) Move() { calls[3] += p.x }

type shape interface {
	Inlined()
	Kept()
}

// Its methods are promoted.
type labelled struct {
	label string
	*point
}

func generic[T any](T) { calls[4]++ }

//go:noinline
func keptGeneric[T any](T) { calls[5]++ }

type box[T any] struct{ content T }

func (b *box[T]) Put(content T) { calls[6]++; b.content = content }

// Inlining it copies its closure under another name.
func adder(n int) func() {
	calls[10]++
	return func() { calls[7] += n }
}

func started(group *sync.WaitGroup) { calls[8]++; group.Done() }

func deferred(n int) { calls[9] += n }

func branching(n int) int {
	calls[11]++
	if n%2 == 0 {
		return n / 2
	}
	return 3*n + 1
}

func outer(n int) int { calls[12]++; return branching(n) + branching(n+1) }

//go:noinline
func call(functions ...func()) {
	for _, f := range functions {
		f()
	}
}

//go:noinline
func use(shapes ...shape) {
	for _, s := range shapes {
		s.Inlined()
		s.Kept()
	}
}

//go:noinline
func put(b interface{ Put(int) }) { b.Put(1) }

var (
	one, sink    = 1, 0
	smallValue   = small
	adderValue   = adder
	genericValue = generic[int]
	keptValue    = keptGeneric[string]
	more         func()
)

//go:noinline
func round(i int) {
	small(one)
	smallValue(one)

	p := &point{x: one}
	p.Inlined()
	p.Kept()
	p.Move()
	use(*p, p, labelled{point: p}, &labelled{point: p})
	call(p.Inlined, p.Kept, p.Move, labelled{point: p}.Move)

	generic(i)
	genericValue(i)
	generic("text")
	keptGeneric(i)
	keptGeneric(p)
	keptValue("text")
	numbers := &box[int]{}
	numbers.Put(i)
	(&box[string]{}).Put("text")
	put(numbers)

	call(adder(one), adderValue(one))
	adder(one)()

	var group sync.WaitGroup
	group.Add(1)
	go started(&group)
	group.Wait()
	defer deferred(one)

	for n := 0; n < 3; n++ {
		sink += outer(n + i)
	}
}

func main() {
	for i := 0; i < 5; i++ {
		round(i)
	}
	if more != nil {
		more()
	}
	var lines []string
	for i, name := range names {
		lines = append(lines, fmt.Sprintln(name, calls[i]))
	}
	sort.Strings(lines)
	for _, line := range lines {
		fmt.Print(line)
	}
}
