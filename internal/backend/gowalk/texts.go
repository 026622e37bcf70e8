package gowalk

import (
	"reflect"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"utrace/internal/fetch"
)

// A probe cannot call a method. These recipes say what the Error and String
// methods of the standard library's types return. A recipe applies only if the
// type has the fields that it names.
var recipes = map[string]func(w *textWriter){
	"*errors.errorString": func(w *textWriter) { w.write("{s}") },
	"*fmt.wrapError":      func(w *textWriter) { w.write("{msg}") },
	"*fmt.wrapErrors":     func(w *textWriter) { w.write("{msg}") },
	"syscall.Errno":       (*textWriter).errno,
	"*io/fs.PathError":    func(w *textWriter) { w.write("{Op} {Path}: {Err}") },
	"*os.LinkError":       func(w *textWriter) { w.write("{Op} {Old} {New}: {Err}") },
	"*os.SyscallError":    func(w *textWriter) { w.write("{Syscall}: {Err}") },

	"context.deadlineExceededError":        func(w *textWriter) { w.write("context deadline exceeded") },
	"*internal/poll.DeadlineExceededError": func(w *textWriter) { w.write("i/o timeout") },
	"internal/poll.errNetClosing":          func(w *textWriter) { w.write("use of closed network connection") },
	"*net.timeoutError":                    func(w *textWriter) { w.write("i/o timeout") },

	"*net.OpError": func(w *textWriter) {
		w.write("{Op}")
		w.ifSet("Net", " {Net}", "")
		w.ifSet("Source", " {Source}", "")
		w.choose("Addr", func() {
			w.ifSet("Source", "->", " ")
			w.write("{Addr}")
		}, func() {})
		w.write(": {Err}")
	},
	"*net.DNSError": func(w *textWriter) {
		w.write("lookup {Name}")
		w.ifSet("Server", " on {Server}", "")
		w.write(": {Err}")
	},
	"*net.AddrError": func(w *textWriter) {
		w.ifSet("Addr", "address {Addr}: ", "")
		w.write("{Err}")
	},
	"*net.TCPAddr":  (*textWriter).hostAndPort,
	"*net.UDPAddr":  (*textWriter).hostAndPort,
	"*net.IPAddr":   func(w *textWriter) { w.host("", "") },
	"*net.UnixAddr": func(w *textWriter) { w.write("{Name}") },
}

// text returns the program that writes a value of type t as text, or 0.
func (p *Programs) text(t *fetch.GoType) uint32 {
	recipe := recipes[t.Path]
	if t.Path == "string" {
		recipe = func(w *textWriter) { w.emit(Op{Code: TextString}) }
	}
	if recipe == nil {
		return 0
	}
	w := &textWriter{Programs: p, subject: shownFor(t), nilText: p.phrase("<nil>")}
	w.decimal, w.hex = p.digits(10, maxDecimal), p.digits(16, 1<<16)
	start := p.here()
	recipe(w)
	p.emit(Op{Code: Return})
	if w.differs {
		return 0
	}
	return start
}

// maxDecimal is above every port and every number of an error.
const maxDecimal = 100_000

// shared returns the program with that name, which is written on first use.
func (p *Programs) shared(name string, write func()) uint32 {
	if _, known := p.texts[name]; !known {
		p.texts[name] = p.here()
		write()
		p.emit(Op{Code: Return})
	}
	return p.texts[name]
}

func (p *Programs) phrase(text string) uint32 {
	return p.shared(text, func() { p.inWords(Op{Code: TextLiteral}, text) })
}

// digits returns the program that writes a number below limit, a power of base.
func (p *Programs) digits(base, limit uint32) uint32 {
	return p.shared("base "+strconv.Itoa(int(base)), func() {
		for weight := limit / base; weight > 0; weight /= base {
			p.emit(Op{Code: TextDigit, Size: base, Arg: uint64(weight)})
		}
	})
}

// textWriter turns a recipe into ops for one type.
type textWriter struct {
	*Programs
	subject               *fetch.GoType
	nilText, decimal, hex uint32
	// differs is set if the type is not what the recipe takes it for.
	differs bool
}

// field returns a field of one of the kinds.
func (w *textWriter) field(name string, kinds ...reflect.Kind) (offset uint32, t *fetch.GoType) {
	field, found := w.subject.Field(name)
	if !found || !slices.Contains(kinds, field.Type.Kind) {
		w.differs = true
		return 0, &fetch.GoType{}
	}
	return uint32(field.Offset), field.Type
}

// write takes text with the names of strings and interfaces in braces.
func (w *textWriter) write(template string) {
	for template != "" {
		var literal, name string
		literal, template, _ = strings.Cut(template, "{")
		name, template, _ = strings.Cut(template, "}")
		w.inWords(Op{Code: TextLiteral}, literal)
		if name == "" {
			continue
		}
		if offset, t := w.field(name, reflect.String, reflect.Interface); t.Kind == reflect.String {
			w.emit(Op{Code: TextString, Offset: offset})
		} else {
			w.emit(Op{Code: OpenInterface, Offset: offset, Size: firstWordOf(t)})
			w.emit(Op{Code: CallText, Target: w.nilText})
		}
	}
}

// choose asks whether a field is neither "" nor nil.
func (w *textWriter) choose(name string, set, unset func()) {
	offset, t := w.field(name, reflect.String, reflect.Interface)
	if t.Kind == reflect.String {
		offset += wordSize
	}
	isUnset := w.emit(Op{Code: JumpIfZero, Offset: offset})
	set()
	done := w.emit(Op{Code: Jump})
	w.land(isUnset)
	unset()
	w.land(done)
}

func (w *textWriter) ifSet(name, set, unset string) {
	w.choose(name, func() { w.write(set) }, func() { w.write(unset) })
}

// errno takes the texts from utrace's own runtime: they are Linux's, and have not changed.
func (w *textWriter) errno() {
	const known = 134
	w.differs = w.subject.Kind != reflect.Uintptr
	w.emit(Op{Code: LoadNumber, Arg: maxDecimal})
	w.emit(Op{Code: Switch, Size: known})
	cases := w.here()
	for range known {
		w.emit(Op{Code: Jump})
	}
	w.write("errno ")
	w.emit(Op{Code: CallSame, Target: w.decimal})
	for number := range uint32(known) {
		w.emit(Op{Code: Return})
		w.land(cases + number)
		w.write(syscall.Errno(number).Error())
	}
}

func (w *textWriter) hostAndPort() {
	w.host("[", "]")
	port, _ := w.field("Port", reflect.Int)
	w.write(":")
	w.emit(Op{Code: LoadNumber, Offset: port, Arg: maxDecimal})
	w.emit(Op{Code: CallSame, Target: w.decimal})
}

// host writes an IP address with its zone, and one of IPv6 between open and end.
func (w *textWriter) host(open, end string) {
	const groups, ipv4Start, ipv4End = 8, 12, 16
	ip, _ := w.field("IP", reflect.Slice)
	load := w.emit(Op{Code: LoadIP, Offset: ip})
	w.write(open)
	for group := range uint32(groups) {
		leftOut := w.emit(Op{Code: IPGroup, Offset: group})
		w.emit(Op{Code: CallSame, Target: w.hex})
		w.land(leftOut)
	}
	w.ifSet("Zone", "%{Zone}", "")
	w.write(end)
	done := w.emit(Op{Code: Jump})

	w.land(load)
	for octet := uint32(ipv4Start); octet < ipv4End; octet++ {
		if octet > ipv4Start {
			w.write(".")
		}
		w.emit(Op{Code: IPOctet, Offset: octet})
		w.emit(Op{Code: CallSame, Target: w.decimal})
	}
	w.Ops[load].Size = w.here()
	w.ifSet("Zone", "%{Zone}", "")
	w.land(done)
}
