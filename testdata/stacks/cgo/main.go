// Calls from Go into C and back, slowly enough for a tracer to learn in between.
package main

/*
void back(void);
static volatile int sink;
static __attribute__((noinline)) void inner(void) { sink++; back(); sink++; }
static __attribute__((noinline)) void outer(void) { inner(); sink++; }
*/
import "C"

import "time"

//export back
func back() { leaf() }

//go:noinline
func leaf() {}

//go:noinline
func enter() { C.outer() }

func main() {
	for range 100 {
		enter()
		time.Sleep(time.Millisecond)
	}
}
