package debugfile

import (
	"bytes"
	"debug/elf"
	"io"
	"os"

	"github.com/ulikunitz/xz"
	"golang.org/x/sys/unix"

	"utrace/internal/binary/object"
)

// maxMiniDebugInfo is far above the symbol table of the largest browser.
const maxMiniDebugInfo = 512 << 20

// Symbols returns the symbols that were stripped from file, out of a local
// debug file or else its MiniDebugInfo. It never uses the network.
func (f *Finder) Symbols(file *object.File) []object.Symbol {
	if file.ELF.SectionByType(elf.SHT_SYMTAB) != nil {
		return nil
	}
	s := f.searchFor(file)
	if s.found != nil && s.found != file {
		return s.found.Symbols()
	}
	if s.mini == nil {
		s.mini = miniDebugInfo(file)
		if s.mini == nil {
			return nil
		}
		f.opened = append(f.opened, s.mini)
	}
	return s.mini.Symbols()
}

// miniDebugInfo unpacks the ELF file in .gnu_debugdata. A damaged one is nil.
func miniDebugInfo(file *object.File) *object.File {
	packed := file.Stored(file.ELF.Section(".gnu_debugdata"))
	if packed == nil {
		return nil
	}
	reader, err := xz.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil
	}
	descriptor, err := unix.MemfdCreate("minidebuginfo", unix.MFD_CLOEXEC)
	if err != nil {
		return nil
	}
	unpacked := os.NewFile(uintptr(descriptor), "minidebuginfo")
	if n, err := io.Copy(unpacked, io.LimitReader(reader, maxMiniDebugInfo)); err != nil || n == maxMiniDebugInfo {
		_ = unpacked.Close()
		return nil
	}
	mini, _ := object.FromDescriptor(unpacked, file.Path)
	return mini
}
