// Prints the callers of leaf as the runtime sees them, then grows and moves
// stacks under calls. It builds with Go 1.16 and later.
package main

import (
	"fmt"
	"runtime"
	"strings"
)

var sink int

//go:noinline
func leaf(n int, word string) (int, string) {
	counters := make([]uintptr, 16)
	frames := runtime.CallersFrames(counters[:runtime.Callers(2, counters)])
	var callers []string
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		callers = append(callers, fmt.Sprintf("%s:%d", frame.Function, frame.Line))
	}
	fmt.Println(strings.Join(callers, " "))
	return n + len(word), word[1:]
}

func inner(n int) int { sum, _ := leaf(n, "hello"); return sum }

func middle(n int) int { return inner(n) }

//go:noinline
func outer(n int) int { return middle(n) + 3 }

//go:noinline
func grow(n int) int {
	var frame [300]int
	frame[n%300] = n
	if n == 0 {
		sink++ // AT bottom
		return 0
	}
	return grow(n-1) + frame[(n+sink)%300]
}

var throughC = func() {}

func main() {
	outer(7)
	for i := 0; i < 10; i++ {
		done := make(chan int)
		go func() { done <- grow(99) }()
		<-done
	}
	throughC()
}
