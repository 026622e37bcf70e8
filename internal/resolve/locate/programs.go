package locate

import (
	"slices"

	"utrace/internal/binary/object"
)

// Programs returns the program of the command, or those of the traced processes.
func (l *Locator) Programs() []*object.File {
	if program := l.program(); program != nil {
		return []*object.File{program}
	}
	return slices.DeleteFunc(l.Mapped(), func(file *object.File) bool { return !file.IsProgram() })
}
