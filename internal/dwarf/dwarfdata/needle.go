package dwarfdata

import (
	"bytes"
	"iter"
)

// needle is sought by its rarest byte. bytes.Index goes by the first, which in
// debug info is often so common that the search is five times slower.
type needle struct {
	text   []byte
	rarest int
}

// byteFrequencies counts each byte value in a sample of a section.
type byteFrequencies [256]int

func sampleBytes(data []byte) *byteFrequencies {
	const samples = 1 << 14
	var frequencies byteFrequencies
	for _, b := range data[len(data)/2:][:min(samples, len(data)/2)] {
		frequencies[b]++
	}
	return &frequencies
}

func (f *byteFrequencies) needle(text []byte) needle {
	n := needle{text: text}
	for i, b := range text {
		if f[b] < f[text[n.rarest]] {
			n.rarest = i
		}
	}
	return n
}

// in yields the offsets at which data holds the needle.
func (n needle) in(data []byte) iter.Seq[int] {
	return func(yield func(int) bool) {
		for start := 0; start+len(n.text) <= len(data); start++ {
			skipped := bytes.IndexByte(data[start+n.rarest:], n.text[n.rarest])
			if skipped < 0 {
				return
			}
			start += skipped
			if bytes.HasPrefix(data[start:], n.text) && !yield(start) {
				return
			}
		}
	}
}

// asName yields the offsets at which the needle ends a name, or comes right
// before its template arguments.
func (n needle) asName(data []byte) iter.Seq[int] {
	return func(yield func(int) bool) {
		for start := range n.in(data) {
			end := start + len(n.text)
			if end < len(data) && (data[end] == 0 || data[end] == '<' || data[end] == '[') && !yield(start) {
				return
			}
		}
	}
}
