package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

func init() {
	benchmarks["vars"] = vars
	benchmarks["vars-scale"] = varsScale
}

// vars times one question about Debian's own debug info. Neither tool attaches.
func vars(b *bench) {
	for _, question := range []struct{ path, point string }{
		{"/usr/bin/python3.11d", "PyList_Append"},
		{"/usr/bin/python3.11d", "listobject.c:335"},
		{"/lib/x86_64-linux-gnu/libc.so.6", "_int_malloc"},
		{"/lib/x86_64-linux-gnu/libc.so.6", "malloc.c:4371"},
	} {
		path := b.copy(question.path)
		ask := []string{b.utrace, "vars", path + ":" + question.point}
		perf := b.medianRun(9, "perf", "probe", "-x", path, "--vars", question.point)
		ours := b.medianRun(9, ask...)
		label := filepath.Base(path) + ":" + question.point
		b.figure(label+", perf probe --vars", milliseconds(perf.wall), "ms")
		b.figure(label+", utrace vars", milliseconds(ours.wall), "ms")
		b.atMost(label+", utrace / perf", ratio(ours.wall, perf.wall), 1, "x")
		b.atMost(label+", memory", b.runWithMemory(ask...).peakMB, 80, "MB")
	}
}

// varsScale asks the same of programs of about 6 and 60 MB. It is a bad case: the
// offset of the name "main" is so small that every unit seems to refer to it.
func varsScale(b *bench) {
	const fewUnits = 50
	folder := b.newFolder()
	compile := func(name, source string) string {
		path := filepath.Join(folder, name)
		b.check(os.WriteFile(path+".c", []byte(source), 0o600))
		b.run("gcc", "-g", "-O2", "-c", "-o", path+".o", path+".c")
		return path + ".o"
	}
	filler := compile("filler", fillerSource())
	main := compile("main", "int main(int argc, char **argv)\n{\n\treturn argc + !argv;\n}\n")
	link := func(units int) string {
		program := filepath.Join(folder, fmt.Sprint("units", units))
		b.run(append([]string{"gcc", "-o", program, main}, strings.Fields(strings.Repeat(filler+" ", units))...)...)
		return program
	}
	small, large := link(fewUnits), link(10*fewUnits)
	for _, point := range []string{"main", "main.c:3"} {
		once := b.medianRun(9, b.utrace, "vars", small+":"+point)
		tenfold := b.medianRun(9, b.utrace, "vars", large+":"+point)
		b.figure("vars "+point+", 50 units", milliseconds(once.wall), "ms")
		b.figure("vars "+point+", 500 units", milliseconds(tenfold.wall), "ms")
		b.atMost("vars "+point+", ten times the debug info", ratio(tenfold.wall, once.wall), 5, "x")
	}
}

// fillerSource is a unit with types, inlined calls and only local symbols, so
// that it can be linked many times.
func fillerSource() string {
	const functions, members = 60, 80
	var source strings.Builder
	source.WriteString("static inline long mix(long a, long b) { long c = a * 31; return c ^ b; }\n")
	for f := range functions {
		fmt.Fprintf(&source, "struct record%d {\n", f)
		for m := range members {
			fmt.Fprintf(&source, "\tlong member%d;\n", m)
		}
		fmt.Fprintf(&source, "};\n__attribute__((used)) static long function%d(struct record%[1]d *r, long n)\n", f)
		source.WriteString("{\n\tlong sum = 0;\n\tfor (long i = 0; i < n; i++)\n" +
			"\t\tsum = mix(sum, mix(r[i].member1, i));\n\treturn sum;\n}\n")
	}
	return source.String()
}
