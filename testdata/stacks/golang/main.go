// Calls leaf in several ways, and each time prints the runtime's own traceback.
package main

import (
	"fmt"
	"runtime"
	"strings"
)

//go:noinline
func leaf() {
	pcs := make([]uintptr, 200)
	var names []string
	for frames, more := runtime.CallersFrames(pcs[:runtime.Callers(2, pcs)]), true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		names = append(names, fmt.Sprintf("%s:%d", frame.Function, frame.Line))
	}
	fmt.Println(strings.Join(names, " "))
}

func inlined() { leaf() }

// grow makes the stack move.
//
//go:noinline
func grow(depth int) byte {
	var padding [500]byte
	if depth == 0 {
		inlined()
		return 0
	}
	padding[depth] = grow(depth - 1)
	return padding[depth/2]
}

//go:noinline
func fault(p *int) int {
	defer func() {
		_ = recover()
		leaf()
	}()
	return *p
}

var (
	done = make(chan bool)
	kept []byte
)

func worker() {
	leaf()
	done <- true
}

// allocate has the runtime switch to the thread's own stack.
//
//go:noinline
func allocate() { kept = make([]byte, 1<<24) }

func main() {
	inlined()
	grow(40)
	fault(nil)
	go worker()
	<-done
	allocate()
}
