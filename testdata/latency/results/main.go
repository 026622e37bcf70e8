// Functions whose debug info misleads about where their results are.
package main

// static int scale(int by, long n) { return by * n; }
import "C"

//go:noinline
func deferring(n int) (sum int, text string) {
	defer func() { sum += 100 }()
	return n + 1, "done"
}

func main() {
	deferring(int(C.scale(3, 7)))
}
