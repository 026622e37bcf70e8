package debugfile

import (
	"fmt"
	"io"
	"strings"
	"time"
)

// progress is a writer that counts a download's bytes and draws a bar.
type progress struct {
	terminal    io.Writer
	label       string
	onData      func()
	done, total int64
	drawn       time.Time
}

func (p *progress) Write(data []byte) (int, error) {
	const interval = 100 * time.Millisecond
	p.onData()
	p.done += int64(len(data))
	if time.Since(p.drawn) >= interval || p.done == p.total {
		p.draw()
	}
	return len(data), nil
}

func (p *progress) draw() {
	const width, megabyte = 30, 1e6
	if p.terminal == nil {
		return
	}
	p.drawn = time.Now()
	text := fmt.Sprintf("%.1f MB", float64(p.done)/megabyte)
	if p.total > 0 {
		filled := strings.Repeat("#", int(min(p.done, p.total)*width/p.total))
		text = fmt.Sprintf("[%-*s] %s of %.1f MB", width, filled, text, float64(p.total)/megabyte)
	}
	_, _ = fmt.Fprintf(p.terminal, "\r%s %s\x1b[K", p.label, text)
}

func (p *progress) erase() {
	if p.terminal != nil {
		_, _ = io.WriteString(p.terminal, "\r\x1b[K")
	}
}
