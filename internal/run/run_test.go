package run_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"utrace/internal/backend"
	"utrace/internal/dev/fixture"
	"utrace/internal/result"
	"utrace/internal/run"
	"utrace/internal/run/process"
	"utrace/internal/spec"
)

// subject is a private program that calls tick, and a process of it that takes orders.
type subject struct {
	program string
	pid     int
	orders  io.Writer
	answers *bufio.Reader
}

func newSubject(t *testing.T) *subject {
	t.Helper()
	recipe := fixture.Program{Sources: []string{"scope/family.c"}, Flags: []string{"-O2", "-no-pie", "-pthread"}}
	s := &subject{program: fixture.Build(t, recipe)}
	server := exec.CommandContext(t.Context(), s.program, "serve", "0")
	s.orders, _ = server.StdinPipe()
	answers, _ := server.StdoutPipe()
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() })
	s.pid, s.answers = server.Process.Pid, bufio.NewReader(answers)
	if _, err := s.answers.ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	return s
}

func (s *subject) order(text string) error {
	fmt.Fprintln(s.orders, text)
	_, err := s.answers.ReadString('\n')
	return err
}

func (s *subject) command(orders string) run.Request {
	return run.Request{Command: append([]string{s.program}, strings.Fields(orders)...)}
}

func (s *subject) live() run.Request { return run.Request{PIDs: []int{s.pid, s.pid}} }

// trace is the whole life of one run, which is to count want hits.
func (s *subject) trace(ctx context.Context, config run.Config, want uint64, during func(*run.Session) error) error {
	if config.Probes == nil {
		config.Probes, _ = spec.Parse(s.program + ":tick")
	}
	r, err := run.New(config)
	if err != nil {
		return err
	}
	defer r.Close()
	session, err := r.Start(ctx, run.Hooks{Warn: func(string) {}})
	if err != nil {
		return err
	}
	defer session.Finish(nil)
	if during != nil {
		if err := during(session); err != nil {
			return err
		}
	}
	<-session.Ended()
	snapshot, err := session.Snapshot()
	if err != nil {
		return err
	}
	if e := snapshot.Events[0]; e.Count != want || e.Status != result.OK || len(snapshot.Notes) > 0 {
		return fmt.Errorf("%d hits, %s %v, notes %q; want %d", e.Count, e.Status, e.Reasons, snapshot.Notes, want)
	}
	return nil
}

func wantFailure(err error, text string) error {
	if err == nil || !strings.Contains(err.Error(), text) {
		return fmt.Errorf("want an error with %q, got: %w", text, err)
	}
	return nil
}

// hitLines is a format of empty lines.
type hitLines struct{}

func (hitLines) AppendStart(out []byte) []byte                 { return out }
func (hitLines) AppendHit(out []byte, _ *result.Hit) []byte    { return append(out, '\n') }
func (hitLines) AppendEnd(out []byte, _ result.Summary) []byte { return out }

var runKinds = map[string]func(context.Context, *subject) error{
	"command with children": func(ctx context.Context, s *subject) error {
		return s.trace(ctx, run.Config{Request: s.command("tick 1 fork 2 spawn 4")}, 7, nil)
	},
	"file-wide command": func(ctx context.Context, s *subject) error {
		request := s.command("tick 1 fork 2")
		request.NoPtrace = true
		return s.trace(ctx, run.Config{Request: request}, 3, nil)
	},
	"live process, cancelled": func(ctx context.Context, s *subject) error {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		return s.trace(ctx, run.Config{Request: s.live()}, 5, func(*run.Session) error {
			defer cancel()
			return s.order("tick 5")
		})
	},
	"live process, for a time": func(ctx context.Context, s *subject) error {
		request := s.live()
		request.Duration = time.Millisecond
		return s.trace(ctx, run.Config{Request: request}, 0, nil)
	},
	"stream": func(ctx context.Context, s *subject) error {
		config := run.Config{Request: s.command("tick 9"), Gather: backend.Options{Stream: true, Buffer: 64 << 10}}
		return s.trace(ctx, config, 9, func(session *run.Session) error {
			var lines strings.Builder
			if _, err := session.Stream(&lines, hitLines{}, 0); err != nil || lines.Len() != 9 {
				return errors.Join(err, fmt.Errorf("%d lines", lines.Len()))
			}
			return nil
		})
	},
	"stacks": func(ctx context.Context, s *subject) error {
		config := run.Config{Request: s.live(), Gather: backend.Options{By: []string{"stack"}, Buffer: 1 << 20}}
		return s.trace(ctx, config, 3, func(session *run.Session) error {
			defer session.End()
			return s.order("tick 3")
		})
	},
	"cancelled before the start": func(ctx context.Context, s *subject) error {
		ctx, cancel := context.WithCancel(ctx)
		cancel()
		return wantFailure(s.trace(ctx, run.Config{Request: s.command("tick 1")}, 0, nil), run.ErrInterrupted.Error())
	},
	"probe that does not resolve": func(ctx context.Context, s *subject) error {
		probes, _ := spec.Parse("family:absent")
		return wantFailure(s.trace(ctx, run.Config{Probes: probes, Request: s.live()}, 0, nil), "absent")
	},
	"plan that does not load": func(ctx context.Context, s *subject) error {
		config := run.Config{Request: s.command("tick 1"), Gather: backend.Options{Histogram: "size"}}
		return wantFailure(s.trace(ctx, config, 0, nil), "no probe has a value")
	},
	"one process of two is gone": func(ctx context.Context, s *subject) error {
		const beyondAnyPID = 1 << 23
		config := run.Config{Request: run.Request{PIDs: []int{s.pid, beyondAnyPID}}}
		return wantFailure(s.trace(ctx, config, 0, nil), "no process")
	},
}

// holdings is what a run could leave behind in its process.
type holdings struct {
	goroutines, descriptors, children int
	caught                            string
	files                             unix.Rlimit
}

func currentHoldings() holdings {
	descriptors, _ := os.ReadDir("/proc/self/fd")
	h := holdings{goroutines: runtime.NumGoroutine(), descriptors: len(descriptors)}
	h.children = len(process.Children(os.Getpid()))
	status, _ := os.ReadFile("/proc/self/status")
	_, caught, _ := strings.Cut(string(status), "SigCgt:")
	h.caught = strings.Fields(caught)[0]
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &h.files)
	return h
}

func TestManyRunsLeaveNothingBehind(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	const atOnce, rounds = 4, 5
	var subjects []*subject
	for range atOnce {
		subjects = append(subjects, newSubject(t))
	}
	// The collector would close a forgotten file, and hide the leak.
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	before := currentHoldings()

	var workers sync.WaitGroup
	for _, s := range subjects {
		workers.Go(func() {
			for range rounds {
				for name, kind := range runKinds {
					if err := kind(t.Context(), s); err != nil {
						t.Errorf("%s: %v", name, err)
					}
				}
			}
		})
	}
	workers.Wait()

	// A goroutine that has been told to end may not have run yet.
	for deadline := time.Now().Add(time.Minute); currentHoldings() != before; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			_ = pprof.Lookup("goroutine").WriteTo(t.Output(), 1)
			t.Fatalf("%d runs turned %+v into %+v", atOnce*rounds*len(runKinds), before, currentHoldings())
		}
	}
}

func TestStacksForbidKernelReturnProbes(t *testing.T) {
	s := newSubject(t)
	probes, _ := spec.Parse(s.program + ":tick")
	r, err := run.New(run.Config{
		Probes: probes, Request: s.command(""), Gather: backend.Options{By: []string{"stack"}, Slower: time.Microsecond},
	})
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	var roles []string
	for _, site := range r.Plan.Events[0].Sites {
		roles = append(roles, site.Role.String())
	}
	if !slices.Contains(roles, "return") || slices.Contains(roles, "kernel-return") {
		t.Errorf("the sites' roles are %q", roles)
	}
}
