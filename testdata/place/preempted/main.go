// Calls a function that starts with an access to a global, while collections
// keep preempting it, and prints the number of calls.
package main

import (
	"fmt"
	"runtime"
)

var calls int

//go:noinline
func leaf() { calls++ }

func main() {
	go func() {
		for {
			runtime.GC()
		}
	}()
	for range 4000 {
		leaf()
	}
	fmt.Println(calls)
}
