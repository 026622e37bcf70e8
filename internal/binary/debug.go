package binary

import (
	"utrace/internal/binary/cfi"
	"utrace/internal/binary/symname"
	"utrace/internal/dwarf/debuginfo"
	"utrace/internal/dwarf/dwarfdata"
)

// Reach is how far to look for debug info.
type Reach uint8

// The reaches.
const (
	OnDisk Reach = iota + 1
	// OnNetwork also asks debuginfod. It is for questions that have no answer without.
	OnNetwork
)

// debugState is what a File has read of its debug info.
type debugState struct {
	data *debuginfo.Data
	err  error
	// tried is the furthest that the search has gone.
	tried  Reach
	frames *cfi.Table
}

// DebugInfo returns the file's DWARF, from the file itself or from its debug file.
func (f *File) DebugInfo(reach Reach) (*debuginfo.Data, error) {
	if d := &f.debug; d.data == nil && d.tried < reach {
		d.tried = reach
		d.data, d.err = debuginfo.Load(f.finder, f.File, reach == OnNetwork)
	}
	return f.debug.data, f.debug.err
}

// HasDebugFile reports whether some file on disk, perhaps this one, holds its DWARF.
func (f *File) HasDebugFile() bool {
	_, err := f.finder.Local(f.File)
	return err == nil
}

// FetchDebugFile reports whether a debuginfod server had what the disk has not.
// Functions and DebugInfo then give new answers.
func (f *File) FetchDebugFile() bool {
	if f.HasDebugFile() {
		return false
	}
	if _, err := f.finder.Find(f.File); err != nil {
		return false
	}
	f.functions, f.debug = nil, debugState{}
	return true
}

// DebugFrames is the call frame information of the debug file on disk, or nil.
func (f *File) DebugFrames() *cfi.Table {
	if debugFile, err := f.finder.Local(f.File); err == nil && f.debug.frames == nil {
		f.debug.frames = cfi.Load(debugFile)
	}
	return f.debug.frames
}

// Unload gives back the memory that reading took, and reports whether DWARF was
// part of it. Everything can still be asked, and is then read again.
func (f *File) Unload() (hadDebugInfo bool) {
	f.Evict()
	if f.debug.data == nil {
		return false
	}
	f.functions, f.debug = nil, debugState{}
	if debugFile, err := f.finder.Local(f.File); err == nil {
		debugFile.Evict()
	}
	return true
}

// EntryOf is what data knows of a call of function. If the code was folded with that of
// others, the debug info at its address may describe one of those, or only have lines.
func (f *File) EntryOf(data *debuginfo.Data, function *Function) debuginfo.Point {
	point := data.PointAt(function.Start)
	hasOnlyLines := point.Function == nil && point.Line > 0
	isAnother := point.IsEntry && f.Functions().Sharing(function.Start) != nil &&
		!debuginfo.Describes(point.Function.Entry, function.Name)
	if function.Name != "" && !function.Go && function.Piece == symname.Whole && (hasOnlyLines || isAnother) {
		if own, ok := data.FoldedEntry(function.Name, dwarfdata.Range{Start: function.Start, End: function.End}); ok {
			return own
		}
	}
	return point
}
