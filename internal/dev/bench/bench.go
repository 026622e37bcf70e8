package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"utrace/internal/dev/fixture"
)

// bench is what one benchmark works with. Its methods end the benchmark on an
// error, after running its deferred calls.
type bench struct {
	*score
	ctx context.Context
	// utrace is the binary under test. bare only attaches: see its package.
	utrace, bare string
	// folder is removed afterwards. It is the commands' home, and so their cache.
	folder string
}

// failure carries an error from check up to runOne.
type failure struct{ err error }

func runOne(ctx context.Context, tools string, total *score, run func(*bench)) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case failure:
			err = cause.err
		default:
			panic(cause)
		}
	}()
	b := &bench{score: total, ctx: ctx, utrace: filepath.Join(tools, "utrace"), bare: filepath.Join(tools, "bare")}
	b.folder, err = os.MkdirTemp(tools, "")
	b.check(err)
	defer os.RemoveAll(b.folder)
	build := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-o", tools,
		"./cmd/utrace", "./internal/dev/bench/bare")
	build.Dir, build.Env, build.Stderr = fixture.Root(), append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	b.check(build.Run())
	run(b)
	return nil
}

func (b *bench) check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func (b *bench) failf(format string, args ...any) { b.check(fmt.Errorf(format, args...)) }

// copy returns a private copy of a system file, or of a program in PATH.
func (b *bench) copy(systemPath string) string {
	path, err := fixture.CopyInto(b.newFolder(), systemPath)
	b.check(err)
	return path
}

// build returns a private copy of a program from testdata.
func (b *bench) build(program fixture.Program) string {
	path, err := program.Install(b.newFolder())
	b.check(err)
	return path
}

func (b *bench) newFolder() string {
	folder, err := os.MkdirTemp(b.folder, "")
	b.check(err)
	return folder
}

// score prints figures, and counts the targets.
type score struct{ met, missed int }

// figure prints a measurement that has no target.
func (s *score) figure(label string, value float64, unit string) {
	fmt.Printf("  %-58s %10.2f %s\n", label, value, unit)
}

func (s *score) atMost(label string, value, target float64, unit string) {
	s.judge(label, value, unit, "<=", target, value <= target)
}

func (s *score) atLeast(label string, value, target float64, unit string) {
	s.judge(label, value, unit, ">=", target, value >= target)
}

func (s *score) judge(label string, value float64, unit, relation string, target float64, met bool) {
	verdict, tally := "met", &s.met
	if !met {
		verdict, tally = "MISSED", &s.missed
	}
	*tally++
	fmt.Printf("  %-58s %10.2f %-3s target %s %-6g %s\n", label, value, unit, relation, target, verdict)
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

func ratio(a, b time.Duration) float64 { return a.Seconds() / b.Seconds() }
