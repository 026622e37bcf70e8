package profile

import (
	"compress/gzip"
	"encoding/binary"
	"io"
	"slices"

	"utrace/internal/render"
	"utrace/internal/result"
)

// message is an encoded protocol buffer.
type message []byte

func (m message) number(field int, value int64) message {
	return binary.AppendUvarint(binary.AppendUvarint(m, uint64(field)<<3), uint64(value))
}

func (m message) nested(field int, value []byte) message {
	const lengthDelimited = 2
	m = binary.AppendUvarint(m, uint64(field)<<3|lengthDelimited)
	return append(binary.AppendUvarint(m, uint64(len(value))), value...)
}

// numbers encodes values as the fields 1, 2 and so on.
func numbers(values ...int64) (m message) {
	for i, value := range values {
		m = m.number(i+1, value)
	}
	return m
}

// Field numbers in profile.proto.
const (
	profileSampleType  = 1
	profileSample      = 2
	profileMapping     = 3
	profileLocation    = 4
	profileFunction    = 5
	profileString      = 6
	profileDuration    = 10
	profileDefaultType = 14

	sampleLocations = 1
	sampleValue     = 2
	sampleLabel     = 3
	locationLine    = 4
)

// pprofBuilder appends each string, mapping, function and location on first use.
type pprofBuilder struct {
	out       message
	strings   map[string]int64
	mappings  map[string]int64
	functions map[[2]string]int64
	lines     map[*result.Frame]message
	locations map[string]int64
}

// WritePprof writes a compressed profile with every measure that the run has;
// the given one is the default. Events and values become labels.
func WritePprof(w io.Writer, snapshot *result.Snapshot, measure Measure) error {
	b := pprofBuilder{
		strings: map[string]int64{}, mappings: map[string]int64{}, functions: map[[2]string]int64{},
		lines: map[*result.Frame]message{}, locations: map[string]int64{},
	}
	b.text("")
	measures := []Measure{{}}
	if measure.Latency {
		measures = append(measures, Measure{Latency: true})
	}
	if measure.Value != "" {
		measures = append(measures, measure)
	}
	for _, m := range measures {
		name, unit := m.pprofType()
		b.add(profileSampleType, numbers(b.text(name), b.text(unit)))
	}
	for _, s := range samplesOf(snapshot) {
		b.addSample(&s, measures)
	}
	name, _ := measure.pprofType()
	defaultType := b.text(name)
	b.out = b.out.number(profileDuration, int64(snapshot.Elapsed)).number(profileDefaultType, defaultType)

	compressed, _ := gzip.NewWriterLevel(w, gzip.BestSpeed)
	if _, err := compressed.Write(b.out); err != nil {
		return err
	}
	return compressed.Close()
}

func (m Measure) pprofType() (name, unit string) {
	switch {
	case m.Value == "bytes":
		return m.Value, "bytes"
	case m.Value != "":
		return apartFrom(m.Value, "hits", "latency"), "count"
	case m.Latency:
		return "latency", "nanoseconds"
	}
	return "hits", "count"
}

// apartFrom renames a value that has the name of one of the profile's own sample
// types or tags. pprof refuses two types of one name, and mixes up two tags.
func apartFrom(name string, taken ...string) string {
	if slices.Contains(taken, name) {
		return "value_" + name
	}
	return name
}

func (b *pprofBuilder) add(field int, value message) { b.out = b.out.nested(field, value) }

func (b *pprofBuilder) addSample(s *sample, measures []Measure) {
	var locations []byte
	for frames := s.frames(); len(frames) > 0; {
		// One location holds a function and all that is inlined in it.
		length := 1
		for length < len(frames) && frames[length-1].Inlined {
			length++
		}
		locations = binary.AppendUvarint(locations, uint64(b.location(frames[:length])))
		frames = frames[length:]
	}
	encoded := message(nil).nested(sampleLocations, locations)
	for _, m := range measures {
		encoded = encoded.number(sampleValue, m.of(s))
	}
	encoded = encoded.nested(sampleLabel, numbers(b.text("event"), b.text(s.event.Name)))
	for _, value := range s.values {
		text := string(value.AppendText(nil))
		encoded = encoded.nested(sampleLabel, numbers(b.text(apartFrom(value.Name, "event")), b.text(text)))
	}
	b.add(profileSample, encoded)
}

// intern returns the number of key, from 1 on, and calls define if it is new.
func intern[Key comparable](known map[Key]int64, key Key, define func(id int64)) int64 {
	id, ok := known[key]
	if !ok {
		id = int64(len(known) + 1)
		known[key] = id
		define(id)
	}
	return id
}

func (b *pprofBuilder) text(text string) int64 {
	return intern(b.strings, text, func(int64) { b.add(profileString, message(render.Escape(text))) }) - 1
}

func (b *pprofBuilder) location(frames []*result.Frame) int64 {
	body := message(nil).number(2, b.mapping(frames[0].Object))
	for _, frame := range frames {
		body = body.nested(locationLine, b.line(frame))
	}
	return intern(b.locations, string(body), func(id int64) { b.add(profileLocation, append(numbers(id), body...)) })
}

func (b *pprofBuilder) line(frame *result.Frame) message {
	if b.lines[frame] == nil {
		function := intern(b.functions, [2]string{frame.Function, frame.File}, func(id int64) {
			// A system name would make pprof simplify the name as if it were C++.
			b.add(profileFunction, numbers(id, b.text(frame.Function), 0, b.text(frame.File)))
		})
		b.lines[frame] = numbers(function, int64(frame.Line))
	}
	return b.lines[frame]
}

func (b *pprofBuilder) mapping(path string) int64 {
	if path == "" {
		return 0
	}
	return intern(b.mappings, path, func(id int64) {
		// It has no addresses, and says that there is nothing left to symbolise.
		const start, limit, offset, buildID, yes = 0, 0, 0, 0, 1
		b.add(profileMapping, numbers(id, start, limit, offset, b.text(path), buildID, yes, yes, yes, yes))
	})
}
