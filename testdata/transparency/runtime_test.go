// Tests that grow stacks, fault, collect garbage, take a signal and fail.
package runtime_test

import (
	"os"
	"os/signal"
	"runtime"
	"sync"
	"syscall"
	"testing"
)

func depth(n int) int {
	if n == 0 {
		return 0
	}
	return depth(n-1) + 1
}

func TestStacksGrowAndShrink(t *testing.T) {
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			if depth(2000) != 2000 {
				t.Error("wrong depth")
			}
			runtime.GC()
		})
	}
	group.Wait()
}

func TestFaultIsRecovered(t *testing.T) {
	defer func() { t.Log(recover()) }()
	var missing *testing.B
	t.Log(missing.N)
}

func TestSignalArrives(t *testing.T) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGUSR1)
	t.Log(syscall.Kill(os.Getpid(), syscall.SIGUSR1), <-signals)
}

func TestFails(t *testing.T) {
	t.Fatal("on purpose:", os.WriteFile("failure", []byte("on purpose"), 0o644))
}
