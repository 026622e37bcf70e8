package resolve

import (
	"errors"
	"slices"
	"strings"

	"utrace/internal/binary"
	"utrace/internal/dwarf/debugfile"
	"utrace/internal/dwarf/debuginfo"
	"utrace/internal/plan"
	"utrace/internal/resolve/place"
	"utrace/internal/resolve/values"
	"utrace/internal/spec"
)

// target is one file that probes name, with the tools that work on it.
type target struct {
	file    *binary.File
	planned *plan.File
	options *Options
	code    *place.Code
	calls   *place.CallTargets
	placer  *place.Placer
	exits   *place.ExitFinder
	values  *values.Compiler
	names   *namer
	hashes  *hashGuard
}

func newTarget(file *binary.File, options *Options) *target {
	t := &target{
		file:    file,
		planned: &plan.File{Path: file.Path, Descriptor: file.Descriptor(), Opened: file.Opened()},
		options: options,
		values:  values.NewCompiler(file),
		names:   newNamer(file, options.NoDemangle),
	}
	t.code = place.NewCode(file.File, file.Frames(), t.codeAt)
	t.calls, t.placer = place.NewCallTargets(t.code), place.NewPlacer(t.code, options.Placement)
	t.hashes = &hashGuard{target: t}
	t.exits = place.NewExitFinder(t.placer, t.calls)
	return t
}

// codeAt tells the placer which function holds address.
func (t *target) codeAt(address uint64) (place.Function, bool) {
	f := t.file.Functions().At(address)
	if f == nil {
		return place.Function{}, false
	}
	return t.extent(f), true
}

func (t *target) extent(f *binary.Function) place.Function {
	extent := place.Function{Name: f.Symbol, Start: f.Start, End: f.End, Go: f.Go}
	for _, part := range t.file.Functions().ColdParts(f) {
		extent.Cold = append(extent.Cold, place.Range{Start: part.Start, End: part.End})
	}
	return extent
}

// runsOnGoroutine leaves out assembly, which need not keep g in its register.
func (t *target) runsOnGoroutine(at location) bool {
	f := at.function
	if f == nil && t.file.GoTable() != nil {
		f = t.file.Functions().At(at.address)
	}
	return f != nil && f.Go && !f.GoAssembly
}

// describe returns the source line of a location, or of an exit at address.
func (t *target) describe(at location, address uint64) (file string, line int) {
	if address != at.address {
		at = location{target: t, address: address, kind: place.Literal}
	}
	file, line = t.sourceLine(at)
	if file == "" && t.file.GoTable() != nil {
		if frames := t.file.GoTable().Frames(address); len(frames) > 0 {
			return frames[0].File, frames[0].Line
		}
	}
	return file, line
}

// sourcePoint is what the debug info knows of a location.
func (t *target) sourcePoint(data *debuginfo.Data, at location) debuginfo.Point {
	if at.source != nil {
		return *at.source
	}
	return data.PointAt(at.address)
}

// declaredIn is the source file of the function that starts at address, or "".
func (t *target) declaredIn(address uint64) string {
	file, _ := t.sourceLine(location{address: address})
	return file
}

// sourceLine is the line of a location, or "" and 0.
func (t *target) sourceLine(at location) (file string, line int) {
	data, err := t.file.DebugInfo(binary.OnDisk)
	if err != nil {
		return "", 0
	}
	point := t.sourcePoint(data, at)
	return point.File, point.Line
}

// inliningNotes says how far the count of a function or a line can be trusted.
func (t *target) inliningNotes(locations []location) []string {
	var notes []string
	if slices.ContainsFunc(locations, func(at location) bool {
		return at.inGoTable != nil || at.source != nil && at.source.Function != nil && at.source.Function.IsInlined()
	}) {
		notes = append(notes, approximateInlines)
	}
	data, err := t.file.DebugInfo(binary.OnDisk)
	if err == nil {
		err = data.Err()
	}
	if _, hasNone := errors.AsType[*debugfile.MissingError](err); err != nil && !hasNone {
		reason, _, _ := strings.Cut(err.Error(), ";")
		notes = append(notes, "inlined copies may be missing: "+reason)
	}
	return notes
}

const approximateInlines = "the count is approximate: " +
	"it includes inlined copies, which the optimizer may have merged or removed"

func (t *target) eventName(probe *spec.Probe, point spec.Point) string {
	switch {
	case probe.Name != "":
		return probe.Name
	case probe.Target != "":
		return probe.Group + spec.QuoteTarget(probe.Target) + ":" + point.String()
	case probe.Group != "":
		return probe.Group + point.String()[len("%"):]
	}
	return spec.QuoteTarget(t.file.Path) + ":" + point.String()
}
