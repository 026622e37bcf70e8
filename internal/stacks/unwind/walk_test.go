package unwind

import (
	"debug/elf"
	"encoding/binary"
	"os"
	"reflect"
	"runtime"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"utrace/internal/binary/isa"
	"utrace/internal/dwarf/debugfile"
	"utrace/internal/stacks/addrspace"
	"utrace/internal/stacks/capture"
)

const stackStart = 0x10000

func memoryOf(words []uint64) capture.Memory {
	m := capture.Memory{Window: make([]byte, 8192), Start: stackStart, End: stackStart + 8*uint64(len(words))}
	for i, word := range words {
		binary.LittleEndian.PutUint64(m.Window[8*i:], word)
	}
	return m
}

func walkerAt(sp, pc uint64, words ...uint64) *walker {
	w := &New(elf.EM_X86_64, nil, nil).walker
	w.sample = &capture.Sample{Memory: memoryOf(words)}
	w.set(w.abi.StackPointer, sp, true)
	w.set(w.abi.ProgramCounter, pc, true)
	return w
}

func TestExpressions(t *testing.T) {
	// What GNU ld writes for a PLT: the frame is 8 bytes larger from an entry's 11th byte on.
	const plt = "\x77\x08\x80\x00\x3f\x1a\x3b\x2a\x33\x24\x22"
	for _, c := range []struct {
		expression string
		pc, want   uint64
		ok         bool
	}{
		{plt, 0x1026, stackStart + 8, true},
		{plt, 0x102b, stackStart + 16, true},
		{"\x77\x08\x06\x23\x08", 0, 50, true},                // The word at sp+8, plus 8.
		{"\x09\xff\x35\x16\x1c", 0, 6, true},                 // 5 - -1
		{"\x31\x31\x28\x01\x00\x32\x12\x1e", 0, 1, true},     // A branch over a literal.
		{"\x77\x10\x06", 0, 0, false},                        // Beyond the copy.
		{"\x73\x00", 0, 0, false},                            // A register that was lost.
		{"\x2f\xfd\xff", 0, 0, false}, {"\x22", 0, 0, false}, // An endless loop; an empty stack.
	} {
		if got, ok := walkerAt(stackStart, c.pc, 41, 42).evaluate([]byte(c.expression)); ok != c.ok || ok && got != c.want {
			t.Errorf("%x gives %d, %v; want %d, %v", c.expression, got, ok, c.want, c.ok)
		}
	}
}

func FuzzExpression(f *testing.F) {
	f.Add([]byte("\x77\x08\x80\x00\x3f\x1a\x3b\x2a\x33\x24\x22"))
	f.Fuzz(func(t *testing.T, expression []byte) {
		w := walkerAt(stackStart, 0x1000, 1, stackStart)
		before := w.registers
		if w.evaluate(expression); w.registers != before {
			t.Error("an expression changed a register")
		}
	})
}

// Stacks of junk, made of addresses in this program's code and in themselves.
func TestQuickAndFullWalksAgreeOnAnyStack(t *testing.T) {
	history, err := addrspace.Watch(addrspace.Scope{Running: func() []int { return []int{os.Getpid()} }}, runtime.NumCPU())
	if err != nil {
		t.Fatal(err)
	}
	defer history.Close()
	u := New(isa.Host, history, &debugfile.Finder{})
	code := uint64(reflect.ValueOf(runtime.Gosched).Pointer())
	word := rapid.OneOf(rapid.Uint64Range(code-200_000, code+200_000), rapid.Uint64Range(stackStart, stackStart+8192), rapid.Uint64())
	rapid.Check(t, func(t *rapid.T) {
		sample := capture.Sample{PID: uint32(os.Getpid()), Memory: memoryOf(rapid.SliceOfN(word, 100, 200).Draw(t, "stack"))}
		sample.Registers[u.abi.StackPointer] = stackStart
		sample.Registers[u.abi.FramePointer], sample.Registers[u.abi.ProgramCounter] = word.Draw(t, "fp"), word.Draw(t, "pc")
		stack, _ := u.Unwind(&sample, &Origin{})
		quick := slices.Clone(u.walker.found)
		if cut := u.walker.walk(&sample, &Origin{}, false); cut != stack.cut || !slices.Equal(u.walker.found, quick) {
			t.Fatalf("in full: %v, %q; quickly: %v, %q", u.walker.found, cut, quick, stack.cut)
		}
		if described := u.Describe(stack); len(described.Frames) < len(quick) || len(quick) > MaxDepth+1 {
			t.Fatalf("%d frames for %d points", len(described.Frames), len(quick))
		}
	})
}
