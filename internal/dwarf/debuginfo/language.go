package debuginfo

import (
	"debug/dwarf"
	"strings"

	"utrace/internal/dwarf/dwarfdata"
)

// Language is a family of languages that share naming and calling conventions.
type Language uint8

// The families.
const (
	C Language = iota
	CPlusPlus
	Rust
	Go
	Fortran
	// Other is any language that is not listed. Nothing is assumed of it that
	// its debug info does not say.
	Other
	// Unknown is that of a partial unit, in which dwz keeps what units share.
	Unknown
)

func languageCode(e dwarfdata.Entry) uint64 { return e.Unit.Root().Attr(dwarf.AttrLanguage).Number }

func isAssembly(e dwarfdata.Entry) bool { return languageCode(e) == 0x8001 || languageCode(e) == 0x31 }

// LanguageOf returns the language of the unit that holds e.
func LanguageOf(e dwarfdata.Entry) Language {
	if !e.Exists() {
		return C
	}
	switch languageCode(e) {
	case 0:
		return Unknown
	case 0x01, 0x02, 0x0c, 0x10, 0x1d, 0x2c, 0x3e: // with Objective-C
		return C
	case 0x04, 0x11, 0x19, 0x1a, 0x21, 0x2a, 0x2b, 0x3a:
		return CPlusPlus
	case 0x1c:
		return Rust
	case 0x16:
		return Go
	case 0x07, 0x08, 0x0e, 0x22, 0x23, 0x2d, 0x41:
		return Fortran
	}
	return Other
}

// FirstIndex is the lower bound of an array that states none, in the language
// of the unit that holds e. It is not ok where DWARF 5 fixes none.
func FirstIndex(e dwarfdata.Entry) (index int64, ok bool) {
	switch language := LanguageOf(e); {
	case language == Fortran:
		return 1, true
	case language != Other:
		return 0, true
	}
	switch languageCode(e) {
	case 0x03, 0x05, 0x06, 0x09, 0x0a, 0x0d, 0x0f, 0x17, 0x1f: // Ada, Cobol, Pascal, Modula, PL/I, Julia
		return 1, true
	}
	const lastOfDWARF5 = 0x25
	return 0, languageCode(e) <= lastOfDWARF5
}

// Producer is the compiler that wrote the unit, as it names itself.
func Producer(unit *dwarfdata.Unit) string { return unit.Root().Attr(dwarf.AttrProducer).Text() }

// IsFromLLVM reports whether clang or rustc wrote the unit.
func IsFromLLVM(unit *dwarfdata.Unit) bool { return strings.Contains(Producer(unit), "clang ") }

// WrittenIn is the language of a function's source. Link-time optimisation puts
// its code in a unit that has one language for all.
func (s *Scope) WrittenIn() Language {
	if language := LanguageOf(s.Entry.Declaration()); language != Unknown {
		return language
	}
	return LanguageOf(s.Entry)
}
