// Stacks that grow and move, and goroutines that change threads, under timed
// functions. The output is as that of hazards.c.
package main

import (
	"fmt"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

const goroutines, depth = 8, 200

//go:noinline
func grow(depth int) int {
	var frame [40]int
	frame[depth%len(frame)] = depth
	if depth == 1 {
		// The collector moves the stacks that it shrinks.
		runtime.GC()
		return 1
	}
	return grow(depth-1) + frame[depth*7%len(frame)]
}

//go:noinline
func hugeFrame(i int) byte {
	var frame [100 << 10]byte
	frame[i] = byte(i)
	return frame[i*i]
}

//go:noinline
func sleeper() { time.Sleep(time.Millisecond) }

//go:noinline
func dereference(p *int) int {
	if *p > 0 {
		return 1
	}
	return 2
}

//go:noinline
func recoverer(p *int) (n int) {
	defer func() {
		if recover() != nil {
			n = 3
		}
	}()
	return dereference(p)
}

//go:noinline
func quitter() { runtime.Goexit() }

func main() {
	var all sync.WaitGroup
	var sum atomic.Int64
	for i := range goroutines {
		all.Add(1)
		go func() {
			defer all.Done()
			sum.Add(int64(grow(depth) + int(hugeFrame(i)) + recoverer(&i) + recoverer(nil)))
			for range 5 {
				sleeper()
			}
			quitter()
		}()
	}
	all.Wait()
	fmt.Println("main.grow", goroutines*depth, 0)
	fmt.Println("main.hugeFrame", goroutines, 0)
	fmt.Println("main.sleeper", goroutines*5, 0)
	fmt.Println("main.dereference", goroutines, goroutines)
	fmt.Println("main.recoverer", goroutines*2, 0)
	fmt.Println("main.quitter", 0, goroutines)
	os.Exit(int(sum.Load()%100) + 1)
}
