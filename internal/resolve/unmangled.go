package resolve

import (
	"slices"
	"strings"

	"utrace/internal/binary"
	"utrace/internal/binary/symname"
	"utrace/internal/dwarf/debuginfo"
	"utrace/internal/dwarf/dwarfdata"
	"utrace/internal/reason"
)

// withUnmangledCopies adds to copies those of the C++ functions among entries whose
// debug info lacks their symbol, so that no signature or symbol matches them.
func (ff functionFinder) withUnmangledCopies(copies, entries []location, matcher *symname.Matcher) []location {
	data, err := ff.file.DebugInfo(binary.OnDisk)
	if err != nil {
		return copies
	}
	// Both are keyed by what debuginfo.SymbolOf gives for a copy.
	local, undescribed := map[string][]*binary.Function{}, map[string][]*binary.Function{}
	var words []string
	for _, at := range entries {
		f := at.function
		if at.namedPiece || f.Piece == symname.Cold || !strings.HasPrefix(f.Name, "_Z") || symname.IsRust(f.Name) {
			continue
		}
		switch scope, name := data.FunctionAt(f.Start), symname.Unqualified(f.Name); {
		case scope == nil || !hasDeclaration(scope):
			undescribed[name] = append(undescribed[name], f)
			words = append(words, debuginfo.LastWord(name))
		case lacksSymbol(scope, f) && matcher.Rank(scope.Symbol()) <= symname.ByGlob:
			local[scope.Symbol()] = append(local[scope.Symbol()], f)
			words = append(words, debuginfo.LastWord(name))
		}
	}
	if len(words) == 0 {
		return copies
	}
	query := dwarfdata.Query{Inlined: true}
	if len(slices.Compact(words)) == 1 {
		query.Word = words[0]
	}
	owners := map[dwarfdata.Entry]string{}
	var owned []*debuginfo.Scope
	var doubts []location
	isWanted := func(symbol string) bool { return local[symbol] != nil || undescribed[symbol] != nil }
	for _, scope := range data.Copies(query, isWanted) {
		symbol := scope.Symbol()
		if !hasDeclaration(scope) {
			// A bare name that the probe spells is counted already.
			if matcher.Rank(symbol) <= symname.ByGlob {
				doubts = append(doubts, mayBeCopyOf(undescribed[symbol], scope)...)
			}
			delete(undescribed, symbol)
			continue
		}
		isOwner := func(f *binary.Function) bool { return data.FunctionAt(f.Start).IsDeclaredWith(scope) }
		if i := slices.IndexFunc(local[symbol], isOwner); i >= 0 {
			owners[scope.Entry], owned = local[symbol][i].Name, append(owned, scope)
		}
	}
	copies = slices.DeleteFunc(copies, func(at location) bool {
		return at.source != nil && owners[at.source.Function.Entry] != ""
	})
	for _, at := range inlinedLocations(owned) {
		if owner := owners[at.source.Function.Entry]; owner != "" {
			at.inlined = owner
			copies = append(copies, at)
		}
	}
	return append(copies, doubts...)
}

// hasDeclaration is false under clang's -gline-tables-only, which keeps only bare names.
func hasDeclaration(function *debuginfo.Scope) bool {
	_, line := function.Declared()
	return line != 0
}

// lacksSymbol recognises what gcc writes for a function that is local to its file.
// Constructors and destructors are left out: several symbols share their declaration.
func lacksSymbol(scope *debuginfo.Scope, f *binary.Function) bool {
	if symname.IsMangled(scope.Symbol()) || !scope.MayHaveCopies() {
		return false
	}
	name, short := symname.Unqualified(f.Name), symname.Short(f.Name)
	if strings.HasPrefix(name, "~") || strings.HasSuffix("::"+short, "::"+name+"::"+name) {
		return false
	}
	return scope.Entry.Name() == name || strings.HasPrefix(scope.Entry.Name(), name+"<")
}

// mayBeCopyOf makes the functions partial, since nothing says whose copy this is.
func mayBeCopyOf(functions []*binary.Function, inlined *debuginfo.Scope) (doubts []location) {
	for _, f := range functions {
		doubts = append(doubts, location{
			address: inlined.Start().Address, inlined: f.Name,
			skip: reason.UnknownCopy.Becausef("a function named %s is inlined here, and the debug info does not say "+
				"which; build with -g in place of -gline-tables-only", inlined.Symbol()),
		})
	}
	return doubts
}
