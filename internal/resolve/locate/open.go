package locate

import (
	"debug/elf"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"utrace/internal/binary/isa"
	"utrace/internal/binary/object"
	"utrace/internal/dwarf/debugfile"
	"utrace/internal/host/inode"
	"utrace/internal/reason"
)

// Without O_NONBLOCK a FIFO would hang the open.
const openFlags = os.O_RDONLY | unix.O_NONBLOCK | unix.O_CLOEXEC | unix.O_NOCTTY

// identity is a file as stat or the maps name it. One file can have several.
type identity struct{ device, inode uint64 }

func identify(descriptor *os.File) (identity, error) {
	var status unix.Stat_t
	err := unix.Fstat(int(descriptor.Fd()), &status)
	return identity{status.Dev, status.Ino}, err
}

func (l *Locator) openPath(path string) (*object.File, error) {
	descriptor, err := os.OpenFile(path, openFlags, 0)
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("%s: %w", path, pathError.Err)
	}
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	return l.adopt(descriptor, path)
}

// adopt takes over descriptor, and returns the one File for its inode.
func (l *Locator) adopt(descriptor *os.File, path string) (*object.File, error) {
	id, err := identify(descriptor)
	if file := l.opened[id]; file != nil || err != nil {
		_ = descriptor.Close()
		return file, err
	}
	if interpreter := interpreterOf(descriptor); interpreter != "" {
		_ = descriptor.Close()
		return nil, fmt.Errorf("%s is a script, not an ELF file; name its interpreter, %s, as the target", path,
			interpreter)
	}
	file, err := object.FromDescriptor(descriptor, path)
	if err != nil {
		return nil, err
	}
	if err := l.checkRunnable(file); err != nil {
		file.Close()
		return nil, err
	}
	l.opened[id] = l.firstOpened(file)
	return l.opened[id], nil
}

// firstOpened returns file, or closes it and returns the one that was opened
// before with the same inode. Probing both would count each hit twice.
func (l *Locator) firstOpened(file *object.File) *object.File {
	for _, other := range l.opened {
		if other.Opened().Size() != file.Opened().Size() {
			continue
		}
		same, err := inode.Same(other.Descriptor(), file.Descriptor())
		if err != nil {
			l.doubt(file, reason.UnknownFile.Becausef("hits in %s may count twice: %v", file.Path, err))
		}
		if same {
			file.Close()
			return other
		}
	}
	return file
}

func (l *Locator) checkRunnable(file *object.File) error {
	if machine := file.ELF.Machine; machine != isa.Host && (!l.scope.AnyMachine || isa.ABIOf(machine) == nil) {
		return fmt.Errorf("%s: built for a foreign architecture (%v; this machine is %v)", file.Path, machine, isa.Host)
	}
	if err := debugfile.CheckTarget(file); err != nil {
		return err
	}
	switch file.ELF.Type {
	case elf.ET_EXEC, elf.ET_DYN:
	case elf.ET_REL:
		return fmt.Errorf("%s is an object file; name the program or library that it is linked into", file.Path)
	default:
		return fmt.Errorf("%s is neither a program nor a library (%v)", file.Path, file.ELF.Type)
	}
	for _, p := range file.ELF.Progs {
		if p.Type == elf.PT_LOAD && p.Filesz > 0 && file.Slice(p.Off, p.Filesz) == nil {
			return fmt.Errorf("%s: truncated ELF file", file.Path)
		}
	}
	return nil
}

// interpreterOf returns the program that a #! line names, looking through env.
func interpreterOf(descriptor *os.File) string {
	var head [256]byte // as much as the kernel reads
	n, _ := descriptor.ReadAt(head[:], 0)
	line, _, _ := strings.Cut(string(head[:n]), "\n")
	line, isScript := strings.CutPrefix(line, "#!")
	words := strings.Fields(line)
	if !isScript || len(words) == 0 {
		return ""
	}
	if filepath.Base(words[0]) != "env" {
		return words[0]
	}
	for _, word := range words[1:] {
		if strings.HasPrefix(word, "-") || strings.Contains(word, "=") {
			continue
		}
		if path, err := exec.LookPath(word); err == nil {
			return path
		}
		return word
	}
	return words[0]
}

// interpreterChain returns path, followed by its interpreters if it is a script.
func interpreterChain(path string) []string {
	const deepest = 5 // the kernel's limit
	var chain []string
	for path != "" && len(chain) <= deepest {
		chain = append(chain, path)
		descriptor, err := os.OpenFile(path, openFlags, 0)
		if err != nil {
			break
		}
		path = interpreterOf(descriptor)
		_ = descriptor.Close()
	}
	return chain
}
