package debuginfo

import (
	"cmp"
	"debug/dwarf"
	"strings"

	"utrace/internal/binary/symname"
	"utrace/internal/dwarf/dwarfdata"
)

// QualifiedName is the entry's name with its namespaces and classes.
func QualifiedName(e dwarfdata.Entry) string {
	const maxNesting = 64
	name := e.Name()
	e = e.Declaration()
	if name == "" || !e.Exists() {
		return name
	}
	if language := LanguageOf(e); language == Go || language == C || language == Fortran {
		return name
	}
	for range maxNesting {
		e = e.Container().Declaration()
		if !e.Exists() {
			break
		}
		switch outer := e.Name(); {
		case outer != "":
			name = outer + "::" + name
		case e.Tag() == dwarf.TagNamespace:
			name = "(anonymous namespace)::" + name
		}
	}
	return name
}

// SymbolOf is the name that a symbol for the function has or would have. gcc
// records none for C++ functions local to a file, which get their qualified name.
func SymbolOf(function dwarfdata.Entry) string {
	// glibc gives C functions hidden aliases as linkage names.
	linkage := function.LinkageName()
	if strings.HasPrefix(linkage, "_Z") || strings.HasPrefix(linkage, "_R") {
		return linkage
	}
	return cmp.Or(QualifiedName(function), linkage)
}

// LastWord returns the identifier by which the debug info can be searched for a
// name as people write it, or "" if there is none.
func LastWord(name string) string {
	if strings.Contains(name, "operator") || strings.ContainsAny(name, "<[{") {
		return ""
	}
	if strings.Contains(name, "::") || !strings.Contains(name, ").") {
		name, _, _ = strings.Cut(strings.ReplaceAll(name, "(anonymous namespace)", ""), "(")
	}
	return strings.TrimSpace(name[strings.LastIndexAny(name, ":.")+1:])
}

// Piece says, by its symbol, whether an out-of-line function is a clone or a part.
func (s *Scope) Piece() symname.Piece { return s.body.unit.data.pieceAt(s.Start().Address) }

func (d *Data) pieceAt(address uint64) symname.Piece {
	if d.pieces == nil {
		d.pieces = map[uint64]symname.Piece{}
		for _, symbol := range d.Symbols() {
			if _, piece := symname.Split(symbol.Name); piece != symname.Whole {
				d.pieces[symbol.Address] = piece
			}
		}
	}
	return d.pieces[address]
}

// ResumesCoroutine recognises the functions that gcc makes from a coroutine's body.
// They bear its name, but take only a pointer to its frame.
func (s *Scope) ResumesCoroutine() bool {
	if s.Entry.Inherited(dwarf.AttrArtificial).Number == 0 {
		return false
	}
	for child := range s.Entry.Origin().Children() {
		if child.Tag() == dwarf.TagFormalParameter {
			return child.Name() == "frame_ptr"
		}
	}
	return false
}
