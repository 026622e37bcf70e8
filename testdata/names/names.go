// Prints each way to name its functions, with the number of calls that it covers.
package main

import (
	"fmt"
	"syscall"
)

var sink int

type store struct{ n int }

//go:noinline
func (s *store) Get(key int) int { return s.n + key }

//go:noinline
func (s store) Size() int { return s.n + sink }

type list[T any] struct{ items []T }

//go:noinline
func (l *list[T]) Push(item T) { l.items = append(l.items, item) }

//go:noinline
func double[T int | float64](n T) T { return n + n }

var doubleInt = double[int]

//go:noinline
func counter() func() { n := 0; return func() { n++; sink += n } }

//go:noinline
func deep(n int) int {
	var frame [256]int
	if frame[n%256] = n; n == 0 {
		return 0
	}
	return deep(n-1) + frame[(n+sink)%256]
}

//go:noinline
func many(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r int) int {
	return a + b + c + d + e + f + g + h + i + j + k + l + m + n + o + p + q + r
}

//go:noinline
func firstWord(length int, text string) string { return text[:length] }

func main() {
	s, next := &store{1}, counter()
	var sized interface{ Size() int } = s
	var numbers list[int]
	var words list[string]
	for i := range 5 {
		sink += s.Get(i) + s.Size() + sized.Size() + double(i) + int(double(float64(i))) + doubleInt(i)
		numbers.Push(i)
		words.Push("word")
		next()
		sink += syscall.Getppid()
	}
	sink += len(firstWord(3, "one two"))
	sink += deep(999) + many(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18)
	fmt.Print(`main.(*store).Get 5
main.store.Size 10
main.double 15
main.double[...] 15
main.double[go.shape.int] 10
main.(*list[...]).Push 10
main.(*list).Push 10
main.counter.func1 5
main.deep 1000
runtime.args 1
`)
}
