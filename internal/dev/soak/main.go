// Command soak attaches to and detaches from busy private servers many times,
// sometimes by kill -9, and then watches the memory of one long run. It fails on
// a failed transaction, on anything left in a server, and on growing memory.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"utrace/internal/dev/fixture"
)

// soak holds the settings of one soak test.
type soak struct {
	utrace string
	cycles int
	watch  time.Duration
	seed   uint64
}

func main() {
	var s soak
	flag.StringVar(&s.utrace, "utrace", filepath.Join(fixture.Root(), "bin", "utrace"), "the binary under test")
	flag.IntVar(&s.cycles, "cycles", 200, "attach and detach cycles on each server")
	flag.DurationVar(&s.watch, "watch", 10*time.Minute, "length of the run whose memory is watched")
	flag.Uint64Var(&s.seed, "seed", 1, "seed for the moments of the kills")
	flag.Parse()
	log.SetFlags(log.Ltime)
	if err := s.run(); err != nil {
		log.Fatal("FAIL: ", err)
	}
	log.Print("ok")
}

func (s soak) run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	folder, err := os.MkdirTemp("", "utrace-soak-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	postgres, err := startPostgres()
	if err != nil {
		return err
	}
	defer postgres.stop()
	server, err := startGoServer(folder)
	if err != nil {
		return err
	}
	defer server.stop()

	var group sync.WaitGroup
	var failures [2]error
	for i, target := range []*service{postgres, server} {
		group.Go(func() {
			if err := s.underLoad(ctx, target); err != nil && ctx.Err() == nil {
				failures[i] = fmt.Errorf("%s: %w", target.name, err)
				stop()
			}
		})
	}
	group.Wait()
	return cmp.Or(errors.Join(failures[:]...), ctx.Err())
}

func (s soak) underLoad(ctx context.Context, target *service) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	loadFailure := make(chan error)
	go func() {
		transactions, err := target.load(ctx)
		stop()
		log.Printf("%s: %d good transactions", target.name, transactions)
		loadFailure <- err
	}()
	err := s.cycle(ctx, target)
	if err == nil {
		err = s.watchMemory(ctx, target)
	}
	stop()
	return errors.Join(err, <-loadFailure)
}

func (s soak) command(
	ctx context.Context, target *service, run []string, more ...string,
) (*exec.Cmd, *strings.Builder) {
	args := slices.Concat(run, []string{"-p", target.pid, "-o", os.DevNull}, more)
	command := exec.CommandContext(ctx, s.utrace, args...)
	var messages strings.Builder
	command.Stderr = &messages
	return command, &messages
}

func (s soak) cycle(ctx context.Context, target *service) error {
	random := rand.New(rand.NewPCG(s.seed, 0))
	kills := 0
	for i := range s.cycles {
		command, messages := s.command(ctx, target, target.runs[i%len(target.runs)], "-d", "500ms")
		if err := command.Start(); err != nil {
			return err
		}
		kill := random.IntN(3) == 0
		if kill {
			// The cube favours start-up, where most can go wrong.
			share := random.Float64()
			time.Sleep(time.Duration(share * share * share * float64(600*time.Millisecond)))
			_ = command.Process.Kill()
		}
		if err := command.Wait(); err != nil {
			if !kill || command.ProcessState.Exited() {
				return fmt.Errorf("%s: %w\n%s", command, err, messages)
			}
			kills++
		}
		if err := target.checkClean(); err != nil {
			return fmt.Errorf("after %s (killed: %t): %w", command, kill, err)
		}
	}
	log.Printf("%s: %d cycles, %d ended by kill -9, nothing left behind", target.name, s.cycles, kills)
	return nil
}

// watchMemory compares the last third of a long run with the second; the first
// is for the heap to reach its working size. It takes medians, since a peak shows
// only how late the garbage collector once was.
func (s soak) watchMemory(ctx context.Context, target *service) error {
	command, messages := s.command(ctx, target, target.runs[len(target.runs)-1], "-I", "100")
	if err := command.Start(); err != nil {
		return err
	}
	const samples = 300
	var sizes []float64
	for i := 0; i < samples && ctx.Err() == nil; i++ {
		time.Sleep(s.watch / samples)
		sizes = append(sizes, residentMB(command.Process.Pid))
	}
	var medians []float64
	for third := range slices.Chunk(sizes, samples/3) {
		medians = append(medians, slices.Sorted(slices.Values(third))[len(third)/2])
	}
	unseen := target.findLeftover() == nil
	_ = command.Process.Signal(os.Interrupt)
	if err := command.Wait(); err != nil {
		return fmt.Errorf("%s: %w\n%s", command, err, messages)
	}
	log.Printf("%s: median memory of stat -I in each third of %v: %.1f MB; peak %.1f MB",
		target.name, s.watch, medians, slices.Max(append(sizes, 0)))
	if unseen {
		return errors.New("the search for leftovers does not see live probes, so it proves nothing")
	}
	if len(medians) < 3 || medians[2] == 0 || medians[2] > 1.05*medians[1] {
		return errors.New("the memory is not flat")
	}
	return target.checkClean()
}

func residentMB(pid int) float64 {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid))
	var size, resident int
	_, _ = fmt.Sscan(string(text), &size, &resident)
	return float64(resident*os.Getpagesize()) / 1e6
}
