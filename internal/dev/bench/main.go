// Command bench measures utrace against its targets, beside perf and bpftrace in
// the same run. It needs root, and probes only private copies of programs.
//
//	go run ./internal/dev/bench [NAME...]
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"maps"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// isolatedVariable is set once the process has a mount namespace of its own.
const isolatedVariable = "UTRACE_BENCH_ISOLATED"

// benchmarks is filled by the init function of each file that has some.
var benchmarks = map[string]func(*bench){}

func main() {
	log.SetFlags(0)
	log.SetPrefix("bench: ")
	names := os.Args[1:]
	all := slices.Sorted(maps.Keys(benchmarks))
	if len(names) == 0 {
		names = all
	}
	for _, name := range names {
		if benchmarks[name] == nil {
			log.Fatalf("no benchmark %q; there are %s", name, strings.Join(all, ", "))
		}
	}
	if err := isolate(); err != nil {
		log.Fatalf("%v (the benchmarks need root)", err)
	}
	os.Exit(runAll(names))
}

// isolate mounts what the peers need where nothing else sees it.
func isolate() error {
	if os.Getenv(isolatedVariable) == "" {
		unshare, err := exec.LookPath("unshare")
		if err != nil {
			return err
		}
		self, err := os.Executable()
		if err != nil {
			return err
		}
		words := append([]string{"unshare", "-m", self}, os.Args[1:]...)
		return syscall.Exec(unshare, words, append(os.Environ(), isolatedVariable+"=1"))
	}
	for kind, folder := range map[string]string{"tracefs": "/sys/kernel/tracing", "debugfs": "/sys/kernel/debug"} {
		if err := unix.Mount(kind, folder, kind, 0, ""); err != nil && !errors.Is(err, unix.EBUSY) {
			return fmt.Errorf("mounting %s: %w", kind, err)
		}
	}
	return nil
}

// runAll fails if a benchmark could not run. A missed target is only reported,
// because times depend on the machine and its load.
func runAll(names []string) (status int) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	tools, err := os.MkdirTemp("", "utrace-bench-")
	if err != nil {
		log.Print(err)
		return 1
	}
	defer os.RemoveAll(tools)
	var total score
	for _, name := range names {
		if ctx.Err() != nil {
			return 1
		}
		fmt.Printf("\n%s\n", name)
		if err := runOne(ctx, tools, &total, benchmarks[name]); err != nil {
			log.Printf("%s failed: %v", name, err)
			status = 1
		}
	}
	fmt.Printf("\n%d targets met, %d missed\n", total.met, total.missed)
	return status
}
