package top

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

const (
	// The alternate screen, without cursor and without wrapping of long lines.
	enterScreen = "\x1b[?1049h\x1b[?25l\x1b[?7l"
	leaveScreen = "\x1b[0m\x1b[?7h\x1b[?25h\x1b[?1049l"
)

// terminal is the user's terminal while top has it.
type terminal struct {
	in, out *os.File
	saved   *unix.Termios
	entered bool
}

// IsInteractive reports whether a screen can be shown on out and driven from in.
func IsInteractive(in, out *os.File) bool {
	foreground, err := unix.IoctlGetInt(int(in.Fd()), unix.TIOCGPGRP)
	return err == nil && foreground == unix.Getpgrp() && term.IsTerminal(int(out.Fd())) && os.Getenv("TERM") != "dumb"
}

// enter lets Ctrl-C reach a traced command as ever. Ctrl-Z becomes a key, since
// the terminal has to be put back before the job stops.
func (t *terminal) enter() (err error) {
	if t.saved == nil {
		if t.saved, err = unix.IoctlGetTermios(int(t.in.Fd()), unix.TCGETS); err != nil {
			return fmt.Errorf("cannot read the terminal's settings: %w", err)
		}
	}
	keyByKey := *t.saved
	keyByKey.Lflag &^= unix.ICANON | unix.ECHO
	keyByKey.Iflag &^= unix.IXON
	keyByKey.Cc[unix.VMIN], keyByKey.Cc[unix.VTIME] = 1, 0
	keyByKey.Cc[unix.VSUSP] = 0
	if err := unix.IoctlSetTermios(int(t.in.Fd()), unix.TCSETS, &keyByKey); err != nil {
		return fmt.Errorf("cannot set the terminal up: %w", err)
	}
	t.entered = true
	_, err = t.out.WriteString(enterScreen)
	return err
}

// leave ignores errors: they mean that the terminal is gone.
func (t *terminal) leave() {
	if t.entered {
		t.entered = false
		_, _ = t.out.WriteString(leaveScreen)
		_ = unix.IoctlSetTermios(int(t.in.Fd()), unix.TCSETS, t.saved)
	}
}

func (t *terminal) size() (width, height int) {
	width, height, err := term.GetSize(int(t.out.Fd()))
	if err != nil || width == 0 || height == 0 {
		return 80, 24
	}
	return width, height
}

// draw overwrites every line, which does not flicker as clearing the screen would.
func (t *terminal) draw(lines []line) {
	var screen strings.Builder
	for i, l := range lines {
		fmt.Fprintf(&screen, "\x1b[%dH\x1b[2K%s%s\x1b[0m", i+1, l.style, l.text)
	}
	_, _ = t.out.WriteString(screen.String()) // If the terminal is gone, its input ends too.
}

// nextKeys reads once, so that no read is waiting when the job goes to the
// background. The channel is closed if the input has ended.
func (t *terminal) nextKeys() <-chan []key {
	keys := make(chan []key, 1)
	go func() {
		defer close(keys)
		buffer := make([]byte, 4096)
		if n, err := t.in.Read(buffer); err == nil {
			keys <- parseKeys(string(buffer[:n]))
		}
	}()
	return keys
}
