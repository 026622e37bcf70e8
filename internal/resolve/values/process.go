package values

import "utrace/internal/binary/object"

// LoadedIn says in what process the file is probed.
func (c *Compiler) LoadedIn(process Process) {
	c.Process = process
	c.linkage.Program = func() *object.File {
		if program := process.Program(); program != nil {
			return program.file.File
		}
		return nil
	}
}
