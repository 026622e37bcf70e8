package place

import (
	"errors"

	"utrace/internal/binary/cfi"
)

// KernelReturnValid returns an error if a kernel return probe on f is sure to do
// harm. Nothing proves one harmless: any library, also one that is loaded later, may
// bring a signal handler that throws, walks the stack or switches to another.
func (c *Code) KernelReturnValid(f Function) error {
	row, described := c.frames.Row(f.Start)
	switch {
	case f.Go:
		return errors.New("a kernel return probe would crash Go code when its stack moves")
	case f.Start == c.file.ELF.Entry && c.file.ELF.Entry != 0,
		described && row.ReturnRegister < cfi.Registers && row.Registers[row.ReturnRegister].Kind == cfi.Undefined:
		return errors.New("it is not called, so it has no return address for a kernel return probe to replace")
	case c.isCold(f), described && row.SignalFrame:
		return errors.New("it is not entered by a call, " +
			"so it has no return address for a kernel return probe to replace")
	}
	return nil
}
