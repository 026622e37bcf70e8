// Calls from Go into C and back, many times.
package main

/*
void back(void);
static volatile int sink;
static __attribute__((noinline)) void inner(void) { sink++; back(); sink++; }
static __attribute__((noinline)) void outer(void) { inner(); sink++; }
*/
import "C"

var calls int

//export back
func back() { leaf() }

//go:noinline
func leaf() { calls++ }

//go:noinline
func enter() { C.outer() }

func main() {
	for range 20000 {
		enter()
	}
}
