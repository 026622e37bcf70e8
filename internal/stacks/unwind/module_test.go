package unwind

import (
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"utrace/internal/binary/isa"
	"utrace/internal/dev/fixture"
	"utrace/internal/dwarf/debugfile"
	"utrace/internal/stacks/addrspace"
)

func TestFileThatShrinksWhileItIsRead(t *testing.T) {
	program := fixture.Build(t, fixture.Program{Sources: []string{"scope/version.c"}, Flags: []string{"-g"}})
	history, err := addrspace.Watch(addrspace.Scope{Running: func() []int { return nil }}, 1)
	if err != nil {
		t.Fatal(err)
	}
	defer history.Close()
	for round := range 200 {
		file, err := os.OpenFile(fixture.Copy(t, program), os.O_RDWR, 0)
		if err != nil {
			t.Fatal(err)
		}
		var cutter sync.WaitGroup
		cutter.Go(func() {
			time.Sleep(time.Duration(round) * 5 * time.Microsecond)
			if err := file.Truncate(0); err != nil {
				panic(err)
			}
		})
		u := New(isa.Host, history, &debugfile.Finder{})
		m := u.module(history.Adopt(file, "version"))
		look := func(address uint64) (*rule, string) {
			p := u.add(&Point{module: m, address: address})
			r := u.ruleOf(p)
			if round%2 == 0 {
				u.DescribeLast()
			}
			return r, u.names.frames[u.framesOf(p.number)[0]].Function
		}
		const code = 0x1000
		for i := uint64(0); m.image.File() != nil; i++ {
			look(code + i%0x200)
		}
		cutter.Wait()
		if r, name := look(code); !r.unsure || !strings.HasPrefix(name, "version+") {
			t.Fatalf("without its file, a frame is %q with the rule %+v", name, r)
		}
		_ = file.Close()
	}
}
