package main

// __attribute__((noinline)) int twice(int n) { __asm__ volatile(""); return 2 * n; }
import "C"

func init() { throughC = func() { sink += int(C.twice(21)) } }
