// Makes calls while the kernel moves the heap, with its goroutines and stacks,
// in and out of huge pages, as khugepaged does to any process. The output is as
// that of hazards.c.
package main

import (
	"fmt"
	"log"
	"sync/atomic"
	"syscall"
	"unsafe"
)

const (
	calls = 20000

	// Go maps its heap in aligned chunks.
	chunk, hugePage, page  = 4 << 20, 2 << 20, 4096
	madvCold, madvCollapse = 20, 25
)

type inner struct{ sum int }

//go:noinline
func (in *inner) add(n int) { in.sum += n }

// The method that outer gets from inner is a tail call.
type outer struct {
	_ int
	inner
}

var (
	adder interface{ add(int) } = new(outer)
	moves atomic.Int64
)

func advise(address, size, advice uintptr) syscall.Errno {
	_, _, errno := syscall.Syscall(syscall.SYS_MADVISE, address, size, advice)
	return errno
}

func moveHeap() {
	start := uintptr(unsafe.Pointer(&make([]byte, page+moves.Load())[0])) &^ (chunk - 1)
	for try := uintptr(0); try < 1000 || moves.Load() > 0; try++ {
		half := start + try%2*hugePage
		// Advice on a part of a huge page splits it.
		advise(half, page, madvCold)
		if advise(half, hugePage, madvCollapse) == 0 {
			moves.Add(1)
		}
	}
	log.Fatal("the kernel makes no huge pages")
}

func main() {
	go moveHeap()
	for moves.Load() == 0 {
	}
	for i := range calls {
		adder.add(i)
	}
	fmt.Println("main.(*inner).add", calls, 0)
	fmt.Println("main.(*outer).add", calls, 0)
}
