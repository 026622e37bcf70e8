package variable

import (
	"debug/dwarf"
	"fmt"
	"maps"
	"slices"
	"strings"

	"utrace/internal/dwarf/debuginfo"
	"utrace/internal/dwarf/dwarfdata"
	"utrace/internal/spec/suggest"
)

// typeQuery is a type's name as people write it: "struct conn", "conn",
// "ns::T<int>", "main.T" or "unsigned long".
type typeQuery struct {
	// keyword is "struct", "union", "enum" or "".
	keyword string
	// word is what the debug info can be searched for, and name all of it in comparable form.
	word, name string
}

func parseTypeQuery(text string) typeQuery {
	var q typeQuery
	text = strings.Join(strings.Fields(text), " ")
	switch first, rest, _ := strings.Cut(text, " "); first {
	case "struct", "class":
		q.keyword, text = "struct", rest
	case "union", "enum":
		q.keyword, text = first, rest
	}
	q.name = comparableName(text)
	// A number's type has its words in any order, and "int" is optional.
	if !isIntegerName(text) {
		outer := text[:strings.IndexAny(text+"<", "<[")]
		q.word = outer[strings.LastIndexAny(outer, ":.")+1:]
	}
	return q
}

func isIntegerName(name string) bool {
	return name != "" && !slices.ContainsFunc(strings.Fields(name), func(word string) bool {
		return !slices.Contains([]string{"signed", "unsigned", "short", "long", "int"}, word)
	})
}

// comparableName leaves out what people and compilers spell in several ways.
func comparableName(name string) string {
	if isIntegerName(name) {
		words := slices.DeleteFunc(strings.Fields(name), func(word string) bool {
			return word == "int" || word == "signed"
		})
		slices.Sort(words)
		return strings.Join(words, "") + "int"
	}
	for _, optional := range []string{"(anonymous namespace)::", "__cxx11::", "__1::", " "} {
		name = strings.ReplaceAll(name, optional, "")
	}
	return name
}

func keywordOf(tag dwarf.Tag) (keyword string, isType bool) {
	switch tag {
	case dwarf.TagStructType, dwarf.TagClassType:
		return "struct", true
	case dwarf.TagUnionType:
		return "union", true
	case dwarf.TagEnumerationType:
		return "enum", true
	case dwarf.TagTypedef, dwarf.TagBaseType, dwarf.TagArrayType, dwarf.TagPointerType:
		return "", true
	}
	return "", false
}

// rank is 0 if e is not meant, and highest if the query spells all of its name.
func (q typeQuery) rank(e dwarfdata.Entry) int {
	keyword, isType := keywordOf(e.Tag())
	if !isType || q.keyword != "" && keyword != q.keyword || q.word == "" && e.Tag() != dwarf.TagBaseType ||
		!strings.Contains(e.Name(), q.word) {
		return 0
	}
	full := comparableName(debuginfo.QualifiedName(e))
	template := full[:strings.IndexAny(full+"<", "<[")]
	endsIn := func(name string) bool {
		before, ok := strings.CutSuffix("::"+name, q.name)
		return ok && !strings.ContainsAny(before, "<[*&") &&
			(strings.HasSuffix(before, "::") || strings.HasSuffix(before, "/") || strings.HasSuffix(before, "."))
	}
	switch {
	case full == strings.TrimPrefix(q.name, "::"):
		return 4
	case endsIn(full):
		return 3
	// Trailing arguments, such as an allocator, may be left out.
	case strings.HasSuffix(q.name, ">") && strings.Contains("::"+full, "::"+strings.TrimSuffix(q.name, ">")+",") &&
		strings.HasSuffix(template, q.word):
		return 2
	case endsIn(template):
		return 1
	}
	return 0
}

// typesNamed returns the different types that a name means in the function, or
// else in its source file, or else anywhere. There is at least one, or an error.
func (f *Frame) typesNamed(name string) ([]dataType, error) {
	q := parseTypeQuery(name)
	var found []dataType
	best := 1
	consider := func(e dwarfdata.Entry) {
		switch rank := q.rank(e); {
		case rank > best:
			best, found = rank, []dataType{{Entry: e}}
		case rank == best:
			found = append(found, dataType{Entry: e})
		}
	}
	if f.point.Function != nil {
		f.point.Function.Entry.Declaration().Walk(func(e dwarfdata.Entry, _ int) bool {
			consider(e)
			return e.Tag() == dwarf.TagLexDwarfBlock
		})
	}
	seen := map[*dwarfdata.Unit]bool{}
	for _, unit := range f.ownUnits() {
		if len(found) == 0 {
			eachOutsideFunctions(unit, seen, consider)
		}
	}
	if len(found) == 0 {
		f.eachNamed(q.word, consider)
		for _, unit := range f.data.DWARF.TypeUnits() {
			eachOutsideFunctions(unit, seen, consider)
		}
	}
	if len(found) == 0 {
		return nil, f.noType(name)
	}
	return f.distinct(found), nil
}

// distinct drops the copies that each unit has of a type, and declarations of a defined one.
func (p *Program) distinct(types []dataType) []dataType {
	type identity struct {
		name       string
		size, line int64
	}
	known, defined := map[identity]bool{}, map[string]bool{}
	types = slices.DeleteFunc(types, func(t dataType) bool {
		bare := p.complete(t.bare())
		name := debuginfo.QualifiedName(bare.Entry)
		id := identity{name, bare.size(), int64(bare.Attr(dwarf.AttrDeclLine).Number)}
		isCopy := known[id]
		known[id], defined[name] = true, defined[name] || !bare.Flag(dwarf.AttrDeclaration)
		return isCopy
	})
	return slices.DeleteFunc(types, func(t dataType) bool {
		bare := p.complete(t.bare())
		return bare.Flag(dwarf.AttrDeclaration) && defined[debuginfo.QualifiedName(bare.Entry)]
	})
}

func (f *Frame) noType(name string) error {
	spellings := map[string]string{} // by the last word, in which the mistake mostly is
	f.eachNamed("", func(e dwarfdata.Entry) {
		if _, isType := keywordOf(e.Tag()); isType && !e.HasName("") {
			if word := parseTypeQuery(e.Name()).word; word != "" && spellings[word] == "" {
				spellings[word] = dataType{Entry: e}.name()
			}
		}
	})
	near := suggest.Near(parseTypeQuery(name).word, maps.Keys(spellings))
	for i, word := range near {
		near[i] = spellings[word]
	}
	return fmt.Errorf("the debug info of %s has no type %s%s", f.data.File.Path, name, suggest.DidYouMean(near))
}

// typeNamed is the one type that a name means.
func (f *Frame) typeNamed(name string) (dataType, error) {
	const shown = 8
	types, err := f.typesNamed(name)
	if err != nil {
		return dataType{}, err
	}
	if len(types) == 1 {
		return types[0], nil
	}
	var names []string
	for _, t := range types[:min(shown, len(types))] {
		names = append(names, fmt.Sprintf("%s (%d bytes)", t.name(), f.complete(t.bare()).size()))
	}
	return dataType{}, fmt.Errorf("the type %s is ambiguous:\n  %s", name, strings.Join(names, "\n  "))
}
