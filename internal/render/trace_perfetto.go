package render

import (
	"fmt"
	"strconv"

	"utrace/internal/result"
)

// firstExtraTrack is above every thread id.
const firstExtraTrack = 1 << 22

// Perfetto writes a timeline in the JSON trace event format, which Perfetto and
// Chrome open. The format allows the end to be missing, so a trace that was
// killed opens too.
//
// Slices on one track must nest. Calls do, so they share their thread's track.
// Each goroutine gets a track of its own, and so does each span event of a thread.
type Perfetto struct {
	// Spans holds the names of the events that are spans.
	Spans map[string]bool

	tracks map[trackKey]*track
	// processNames holds the name last written for each process.
	processNames map[uint32]string
	stacks       stackCache
}

// trackKey tells the rows of a timeline apart.
type trackKey struct {
	pid    uint32
	strand uint64
	span   string
}

// track is a row of a timeline, with the name of the thread that it was last labelled by.
type track struct {
	id   uint32
	comm string
}

// AppendStart opens the list of events.
func (p *Perfetto) AppendStart(out []byte) []byte {
	p.tracks, p.processNames = map[trackKey]*track{}, map[uint32]string{}
	return append(out, `{"displayTimeUnit":"ns","traceEvents":[`...)
}

// AppendHit writes a slice for a call or span, and an instant for any other hit.
func (p *Perfetto) AppendHit(out []byte, hit *result.Hit) []byte {
	out, id := p.appendTrack(out, hit)
	out = appendJSONString(append(out, "\n{\"name\":"...), hit.Event)
	out = appendMicroseconds(append(out, `,"ts":`...), hit.Time)
	if hit.Timed {
		// Corrected durations would not nest, so the slice is as long as the clock saw it.
		out = appendMicroseconds(append(out, `,"ph":"X","dur":`...), hit.End-hit.Time)
	} else {
		out = append(out, `,"ph":"i","s":"t"`...)
	}
	out = strconv.AppendUint(append(out, `,"pid":`...), uint64(hit.PID), 10)
	out = strconv.AppendUint(append(out, `,"tid":`...), uint64(id), 10)

	out = AppendJSONObject(append(out, `,"args":`...), hit.Values)
	out = appendJSONString(append(appendComma(out[:len(out)-1]), `"utrace":{"site":`...), hit.Site)
	if hit.Timed {
		out = strconv.AppendUint(append(out, `,"duration_ns":`...), hit.Duration, 10)
		out = strconv.AppendUint(append(out, `,"uncertainty_ns":`...), hit.Uncertainty, 10)
	}
	if hasCaveats(hit.Values) {
		out = appendCaveats(append(out, ','), hit.Values)
	}
	return append(p.stacks.appendHitJSON(out, hit.Stack), "}}},"...)
}

// appendTrack names the hit's track and process, when they are new or renamed.
func (p *Perfetto) appendTrack(out []byte, hit *result.Hit) ([]byte, uint32) {
	key := trackKey{pid: hit.PID, strand: uint64(hit.TID)}
	if hit.Goroutine {
		key.strand = hit.Strand
	}
	if p.Spans[hit.Event] {
		key.span = hit.Event
	}
	t := p.tracks[key]
	if t != nil && (t.comm == string(hit.Comm) || hit.Goroutine) {
		return out, t.id
	}
	if t == nil {
		t = &track{id: hit.TID}
		if hit.Goroutine || key.span != "" {
			t.id = firstExtraTrack + uint32(len(p.tracks))
		}
		p.tracks[key] = t
	}
	t.comm = string(hit.Comm)
	if known, ok := p.processNames[hit.PID]; !ok || known != t.comm && hit.PID == hit.TID {
		p.processNames[hit.PID] = t.comm
		out = appendTrackName(out, "process_name", hit.PID, hit.PID, t.comm)
	}
	name := t.comm
	if hit.Goroutine {
		name = fmt.Sprintf("goroutine at %#x", hit.Strand)
	} else if key.span != "" {
		name += fmt.Sprint(" ", hit.TID)
	}
	if key.span != "" {
		name += ": " + key.span
	}
	return appendTrackName(out, "thread_name", hit.PID, t.id, name), t.id
}

func appendTrackName(out []byte, kind string, pid, tid uint32, name string) []byte {
	out = fmt.Appendf(out, "\n"+`{"name":%q,"ph":"M","pid":%d,"tid":%d,"args":{"name":`, kind, pid, tid)
	return append(appendJSONString(out, name), "}},"...)
}

func appendMicroseconds(out []byte, ns uint64) []byte {
	out = strconv.AppendUint(out, ns/1000, 10)
	return append(out, '.', '0'+byte(ns/100%10), '0'+byte(ns/10%10), '0'+byte(ns%10))
}

// AppendEnd closes the list with a record of what was lost.
func (p *Perfetto) AppendEnd(out []byte, s result.Summary) []byte {
	out = append(out, "\n"+`{"name":"utrace_summary","ph":"M","pid":0,"tid":0,"args":`...)
	return fmt.Appendf(out, `{"events":%d,"lost":%d,"unfinished":%d}}`+"\n]}\n", s.Events, s.Lost, s.Unfinished)
}
