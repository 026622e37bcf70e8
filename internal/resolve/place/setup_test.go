package place_test

import (
	"debug/elf"
	"sort"
	"strings"
	"testing"

	"utrace/internal/backend/uprobe/kernel"
	"utrace/internal/binary/cfi"
	"utrace/internal/binary/gotable"
	"utrace/internal/binary/object"
	"utrace/internal/resolve/place"
)

// subject is a file with its functions: from its symbols, or from unwind data if
// it is stripped.
type subject struct {
	file      *object.File
	functions []place.Function
	symbols   map[string]object.Symbol
}

func open(t testing.TB, path string) *subject {
	t.Helper()
	file, err := object.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(file.Close)
	s := &subject{file: file, symbols: map[string]object.Symbol{}}
	goTable, _ := gotable.Load(file)
	isGo, stripped := goTable != nil, file.ELF.Section(".symtab") == nil
	for _, symbol := range file.Symbols() {
		s.symbols[symbol.Name] = symbol
		if symbol.Type == elf.STT_FUNC && symbol.Size > 0 && !stripped {
			s.functions = append(s.functions, place.Function{Name: symbol.Name, Start: symbol.Address, End: symbol.Address + symbol.Size, Go: isGo})
		}
	}
	if stripped {
		frames, text := cfi.Load(file), file.ELF.Section(".text")
		for address := text.Addr; address < text.Addr+text.Size; address++ {
			if start, end, ok := frames.Range(address); ok {
				s.functions, address = append(s.functions, place.Function{Start: start, End: end}), end-1
			}
		}
	}
	sort.Slice(s.functions, func(i, j int) bool { return s.functions[i].Start < s.functions[j].Start })
	return s
}

func (s *subject) functionAt(address uint64) (place.Function, bool) {
	i := sort.Search(len(s.functions), func(i int) bool { return s.functions[i].Start > address }) - 1
	if i < 0 || address >= s.functions[i].End {
		return place.Function{}, false
	}
	return s.functions[i], true
}

// analysis is everything that the package can be asked about one file.
type analysis struct {
	*place.ExitFinder
	calls *place.CallTargets
}

// setting is what a run would know of its user and its kernel.
type setting struct {
	NoMove, FastNops, NoShadowStacks bool
}

func analyse(file *object.File, s setting, functionAt func(uint64) (place.Function, bool)) analysis {
	traits := kernel.Traits{FastNops: s.FastNops, NoShadowStacks: s.NoShadowStacks}
	code := place.NewCode(file, cfi.Load(file), functionAt)
	calls := place.NewCallTargets(code)
	placer := place.NewPlacer(code, place.Options{NoMove: s.NoMove, Costs: traits.Assess})
	return analysis{place.NewExitFinder(placer, calls), calls}
}

func (s *subject) code(options setting) analysis { return analyse(s.file, options, s.functionAt) }

func (s *subject) function(t testing.TB, name string) place.Function {
	t.Helper()
	symbol, ok := s.symbols[name]
	if !ok {
		t.Fatalf("no symbol %s", name)
	}
	f := place.Function{Name: name, Start: symbol.Address, End: symbol.Address + symbol.Size}
	if known, ok := s.functionAt(f.Start); ok {
		f.Go = known.Go
	}
	return f
}

func (s *subject) withPrefix(prefix string) (functions []place.Function) {
	for _, f := range s.functions {
		if strings.HasPrefix(f.Name, prefix) && !strings.HasSuffix(f.Name, ".cold") {
			functions = append(functions, f)
		}
	}
	return functions
}

func entry(f place.Function) place.Request {
	return place.Request{Kind: place.Entry, Address: f.Start, Function: f}
}

func mustPlace(t testing.TB, code analysis, request place.Request) place.Site {
	t.Helper()
	site, err := code.Place(request)
	if err != nil {
		t.Fatalf("%s: %v", request.Function.Name, err)
	}
	return site
}
