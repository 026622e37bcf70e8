// Prints what the runtime knows of a place inside two inlined calls.
package main

import (
	"fmt"
	"reflect"
	"runtime"
)

//go:noinline
func report() {
	pcs := make([]uintptr, 3)
	runtime.Callers(2, pcs)
	fmt.Println(pcs[0] - 1 - reflect.ValueOf(main).Pointer())
	for frames, more := runtime.CallersFrames(pcs), true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		fmt.Println(frame.Function, frame.File, frame.Line, frame.Func == nil)
	}
}

func inner() { report() }

func outer() { inner() }

func main() { outer() }
