package binary

import (
	"slices"

	"utrace/internal/binary/symname"
)

// pieces files the code that compilers made from a function under that function.
type pieces struct {
	// cold is by Symbol, and the others are by Name.
	cold, thunks, offshoots map[string][]*Function
	// closureOwners is built when it is first needed.
	closureOwners map[string]bool
}

func newPieces() pieces {
	return pieces{cold: map[string][]*Function{}, thunks: map[string][]*Function{}, offshoots: map[string][]*Function{}}
}

func (p *pieces) add(f *Function) {
	if f.Piece == symname.Cold {
		owner := symname.ColdOwner(f.Symbol)
		p.cold[owner] = append(p.cold[owner], f)
	} else if method := symname.ThunkTarget(f.Name); method != "" {
		p.thunks[method] = append(p.thunks[method], f)
	} else if origin, _ := symname.Origin(f.Name); origin != "" && !f.Untyped {
		p.offshoots[origin] = append(p.offshoots[origin], f)
	}
}

// Offshoots returns the functions that the compiler made from the one of that Name.
func (t *FunctionTable) Offshoots(name string) []*Function { return t.offshoots[name] }

// Thunks returns the C++ thunks that stand for a method.
func (t *FunctionTable) Thunks(method *Function) []*Function { return t.thunks[method.Name] }

// ColdParts returns the blocks that the compiler moved out of f.
func (t *FunctionTable) ColdParts(f *Function) []*Function {
	var parts []*Function
	for _, part := range t.cold[f.Symbol] {
		// A part belongs to the static of its own source file, else to the function that has none.
		if part.SourceFile == f.SourceFile || f.SourceFile == "" && !t.hasStatic(f.Symbol, part.SourceFile) {
			parts = append(parts, part)
		}
	}
	return parts
}

func (t *FunctionTable) hasStatic(symbol, sourceFile string) bool {
	return slices.ContainsFunc(t.Named(symbol), func(f *Function) bool {
		return f.Local && f.Symbol == symbol && f.SourceFile == sourceFile
	})
}

// HasClosure reports whether a closure in the Rust function f has code of its own.
func (t *FunctionTable) HasClosure(f *Function) bool {
	if t.closureOwners == nil {
		t.closureOwners = map[string]bool{}
		for i := range t.all {
			t.closureOwners[symname.ClosureOwner(t.all[i].Name)] = true
		}
	}
	return t.closureOwners[symname.Short(f.Name)]
}
