// Calls a function that takes an integer and an error, and prints the least
// nanoseconds that a call took over several rounds.
package main

import (
	"fmt"
	"io"
	"time"
)

var sink int

//go:noinline
func report(n int, err error) { sink += n }

func main() {
	const rounds, calls = 40, 2000
	err := fmt.Errorf("reading the request's body: %w", io.ErrUnexpectedEOF)
	least := time.Hour
	for range rounds {
		began := time.Now()
		for range calls {
			report(7, err)
		}
		least = min(least, time.Since(began))
		time.Sleep(time.Millisecond) // for the reader of a trace
	}
	fmt.Println(float64(least) / calls)
}
