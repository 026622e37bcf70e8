package resolve

import (
	"fmt"
	"strings"

	"utrace/internal/binary"
	"utrace/internal/binary/symname"
	"utrace/internal/spec"
)

// namer spells the functions and addresses of one file as reports show them.
type namer struct {
	file        *binary.File
	keepMangled bool
	readable    map[string]string
	// namesakes are the static functions that share an event with another of their name.
	namesakes map[*binary.Function]bool
}

func newNamer(file *binary.File, keepMangled bool) *namer {
	return &namer{file, keepMangled, map[string]string{}, map[*binary.Function]bool{}}
}

// shown is a function's symbol as reports spell it.
func (n *namer) shown(symbol string) string {
	if n.keepMangled || !symname.IsMangled(symbol) {
		return symbol
	}
	function, piece := symname.Split(symbol)
	readable, known := n.readable[function]
	if !known {
		readable = symname.Readable(function)
		n.readable[function] = readable
	}
	if piece == symname.Whole {
		return readable
	}
	return readable + strings.TrimPrefix(symbol, function)
}

// label names address as a point, within f if that holds it.
func (n *namer) label(address uint64, f *binary.Function) (label, functionName string) {
	if f == nil || address < f.Start || address > f.Start && address >= f.End {
		f = n.file.Functions().At(address)
	}
	if f == nil {
		return fmt.Sprintf("%#x", address), ""
	}
	functionName = n.shown(f.Symbol)
	point := spec.Point{Kind: spec.FunctionOffset, Name: spec.Exactly(functionName), Offset: address - f.Start}
	if n.namesakes[f] {
		point.File = f.SourceFile
	}
	return point.String(), functionName
}

// listedName is the name of the event that a glob makes of a function.
func (n *namer) listedName(at location) string {
	name := at.inlined
	if at.function != nil {
		name = at.function.Name
	}
	if symname.IsMangled(name) {
		return n.shown(name)
	}
	return symname.GoPrinted(name)
}

// markNamesakes has label tell apart the statics of one name among an event's locations.
func (n *namer) markNamesakes(locations []location) {
	if len(locations) < 2 {
		return
	}
	bySymbol := map[string]*binary.Function{}
	for _, at := range locations {
		if f := at.function; f != nil {
			if other := bySymbol[f.Symbol]; other != nil && other.SourceFile != f.SourceFile {
				n.namesakes[f], n.namesakes[other] = true, true
			}
			bySymbol[f.Symbol] = f
		}
	}
}
