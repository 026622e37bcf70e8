// A program whose calls use each part of Go's calling convention.
package main

import (
	"errors"
	"fmt"
)

type point struct {
	x int8
	y int32
}

type store struct {
	name  string
	sizes []int
	point
}

var opened = 3

//go:noinline
func (s *store) get(key string, limit uint16, _ int, weight float64, at point, ok bool) (value string, count int, err error) {
	total := len(key) + int(limit) + opened
	fmt.Sprint(total, weight, at, ok) // AT get
	return s.name + key, total, nil
}

//go:noinline
func spill(a, b, c string, pair [2]int16, data []byte, numbers []int, last int) (sums [2]int, n int) {
	return [2]int{len(a + b + c), int(pair[1])}, len(data) + len(numbers) + last
}

//go:noinline
func larger[T int | string](a, b T) T { return max(a, b) }

type box[T any] struct{ content T }

//go:noinline
func (b *box[T]) swap(next T, n int) int {
	b.content = next
	return n
}

var escapee *int

//go:noinline
func escapes(n int) error {
	escapee = &n
	return errors.New("failed")
}

func double(n int) int {
	opened += n
	return 2 * n
}

//go:noinline
func inlines(n int) int { return double(n) + double(n+1) }

func main() {
	s := &store{"shelf", []int{4, 5}, point{-1, 2}}
	s.get("key", 9, 1, 0.5, point{-3, 70000}, true)
	spill("a", "bb", "", [2]int16{7, -8}, []byte("raw"), []int{1, 2, 3}, 99)
	larger(4, 6)
	(&box[int]{1}).swap(8, 9)
	_ = escapes(12)
	inlines(opened)
}
