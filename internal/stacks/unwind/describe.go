package unwind

import (
	"encoding/binary"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"utrace/internal/binary/symname"
	"utrace/internal/dwarf/debuginfo"
	"utrace/internal/plan"
	"utrace/internal/result"
)

// The names of frames that are no calls.
const (
	SignalFrame = "[signal]"
	GapFrame    = "[frames may be missing]"
)

// names keeps each described frame and stack once.
type names struct {
	frames  []*result.Frame
	numbers map[result.Frame]uint32
	stacks  map[stackKey]*result.Stack
}

func (n *names) number(frame result.Frame) uint32 {
	number, ok := n.numbers[frame]
	if !ok {
		// A name would keep its whole string table in memory.
		frame.Function, frame.File = strings.Clone(frame.Function), strings.Clone(frame.File)
		number = uint32(len(n.frames))
		n.numbers[frame], n.frames = number, append(n.frames, &frame)
	}
	return number
}

// Describe names a stack's frames. Stacks that read the same give the same
// result, although they may differ in their addresses. Reading debug info takes
// long, so one goroutine may describe while another unwinds.
func (u *Unwinder) Describe(stack *Stack) *result.Stack {
	if stack.described != nil {
		return stack.described
	}
	key := make([]byte, 0, 2*len(stack.key))
	for points := []byte(stack.key); len(points) > 0; points = points[4:] {
		for _, number := range u.framesOf(binary.LittleEndian.Uint32(points)) {
			key = binary.LittleEndian.AppendUint32(key, number)
		}
	}
	stack.described = u.names.stacks[stackKey{string(key), stack.cut}]
	if stack.described == nil {
		stack.described = &result.Stack{
			Frames: make([]*result.Frame, len(key)/4), Cut: cutTexts[stack.cut], CutCode: stack.cut,
		}
		for i := range stack.described.Frames {
			stack.described.Frames[i] = u.names.frames[binary.LittleEndian.Uint32(key[4*i:])]
		}
		u.names.stacks[stackKey{string(key), stack.cut}] = stack.described
	}
	return stack.described
}

// DescribeLast does the costly part of Describe for all points so far. It holds the
// debug info of one file at a time, and so serves when no more points will come.
func (u *Unwinder) DescribeLast() {
	u.pointsMutex.Lock()
	byModule := map[*module][]*Point{}
	for _, p := range u.points {
		if p.frames == nil {
			byModule[p.module] = append(byModule[p.module], p)
		}
	}
	u.pointsMutex.Unlock()
	u.debugMutex.Lock()
	defer u.debugMutex.Unlock()
	// The program has the most points, and tends to have the most debug info: it
	// comes first, when the least memory is in use.
	mostPointsFirst := func(a, b *module) int { return len(byModule[b]) - len(byModule[a]) }
	for _, m := range slices.SortedFunc(maps.Keys(byModule), mostPointsFirst) {
		if !m.read(func() { u.nameAll(m, byModule[m]) }) {
			// What was read may be of another file. framesOf names these when asked.
			for _, p := range byModule[m] {
				p.frames = nil
			}
		}
	}
}

func (u *Unwinder) nameAll(m *module, points []*Point) {
	var sources map[uint64][]debuginfo.Frame
	var addresses []uint64
	for _, p := range points {
		if m.needsSource(p.address) {
			addresses = append(addresses, p.address)
		}
	}
	if len(addresses) > 0 && m.source() != nil {
		slices.Sort(addresses)
		sources = m.source().FramesAt(addresses)
	}
	for _, p := range points {
		u.name(p, sources[p.address])
	}
	m.unload()
}

func (u *Unwinder) framesOf(point uint32) []uint32 {
	switch point {
	case gap:
		return []uint32{u.names.number(result.Frame{Function: GapFrame})}
	case signal:
		return []uint32{u.names.number(result.Frame{Function: SignalFrame})}
	}
	u.pointsMutex.Lock()
	p := u.points[point]
	u.pointsMutex.Unlock()
	if p.frames == nil {
		u.debugMutex.Lock()
		defer u.debugMutex.Unlock()
		if m := p.module; !m.read(func() { u.name(p, u.sourceOf(p)) }) {
			u.setFrames(p, []result.Frame{{Function: m.offsetName(p.address)}}, false)
		}
	}
	return p.frames
}

func (u *Unwinder) sourceOf(p *Point) []debuginfo.Frame {
	if p.module.needsSource(p.address) && p.module.source() != nil {
		return p.module.source().Frames(p.address)
	}
	return nil
}

// name sets a point's frames, given what DWARF says of it.
func (u *Unwinder) name(p *Point, source []debuginfo.Frame) {
	u.setFrames(p, u.framesAt(p.module, p.address, source), p.module.needsSource(p.address))
}

func (u *Unwinder) setFrames(p *Point, frames []result.Frame, isSymbol bool) {
	p.frames = nil
	for _, frame := range startAt(p.named, frames) {
		frame.Object = p.module.image.Path
		if isSymbol && !u.KeepMangled {
			function, _ := symname.Split(frame.Function)
			frame.Function = symname.Readable(function)
		}
		p.frames = append(p.frames, u.names.number(frame))
	}
}

func (u *Unwinder) framesAt(m *module, address uint64, source []debuginfo.Frame) (frames []result.Frame) {
	if frames := m.goFrames(address); frames != nil {
		return frames
	}
	for i, f := range source {
		frames = append(frames, result.Frame{Function: f.Function, File: f.File, Line: f.Line, Inlined: i < len(source)-1})
	}
	if frames == nil {
		frames = []result.Frame{{}}
	}
	// Unlike DWARF, the symbols have the public name of a function with several.
	outer := &frames[len(frames)-1]
	if symbol, ok := m.symbolAt(address); ok {
		outer.Function = symbol.Name
	} else if outer.Function == "" {
		// Naming the function's start keeps all its calls together in a flame graph.
		start, _, ok := m.file.Frames().Range(address)
		if !ok {
			start = address
		}
		outer.Function = m.offsetName(start)
	}
	return frames
}

// startAt makes the innermost frame the place that a probe named.
func startAt(named *plan.NamedPlace, frames []result.Frame) []result.Frame {
	if named == nil || named.Depth == 0 {
		return frames
	}
	if named.Depth > len(frames) {
		// An inlined call can begin at an instruction that is not its own.
		frames = slices.Insert(frames, 0, result.Frame{Function: named.Function, Inlined: true})
	}
	frames = frames[max(len(frames)-named.Depth, 0):]
	if named.Line > 0 {
		frames[0].File, frames[0].Line = named.File, named.Line
	}
	return frames
}

func (m *module) offsetName(address uint64) string {
	return fmt.Sprintf("%s+%#x", filepath.Base(m.image.Path), address-m.base())
}

func (m *module) goFrames(address uint64) (frames []result.Frame) {
	if m.file.GoTable() == nil {
		return nil
	}
	for _, f := range m.file.GoTable().Frames(address) {
		frames = append(frames, result.Frame{
			Function: symname.GoPrinted(f.Function), File: f.File, Line: f.Line, Inlined: f.Inlined,
		})
	}
	return frames
}
