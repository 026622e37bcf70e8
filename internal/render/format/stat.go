package format

import (
	"cmp"
	"io"
	"slices"

	"utrace/internal/render"
	"utrace/internal/render/profile"
	"utrace/internal/result"
)

// Options are the flags of stat that only some formats look at.
type Options struct {
	// Separator stands between the fields of CSV; the default is a comma.
	Separator string
	// Weight names the value that a profile is scaled by.
	Weight string
}

// WriteEvents writes the events of a run, or of an interval.
func (f *Format) WriteEvents(w io.Writer, stat render.Stat, options Options) error {
	if f.writeProfile != nil {
		timed := slices.ContainsFunc(stat.Events, func(e result.Event) bool { return e.Latency != nil })
		return f.writeProfile(w, stat.Snapshot, profile.Measure{Value: options.Weight, Latency: timed})
	}
	// A write that fails is followed by another, which reports it.
	stat.Spill = func(out []byte) { _, _ = w.Write(out) }
	_, err := w.Write(f.writeRows(stat, options))
	return err
}

// WriteFooter ends a report with what concerns the whole run, if the format can.
func (f *Format) WriteFooter(w io.Writer, total render.Stat) error {
	if f.appendFooter == nil {
		return nil
	}
	_, err := w.Write(f.appendFooter(total, nil))
	return err
}

// Omitted lists what a reader must know of a run, and the format has no place for.
func (f *Format) Omitted(total *result.Snapshot) []string {
	switch {
	case f.writeRows == nil:
		return render.Warnings(total)
	case f.appendFooter == nil:
		return total.Notes
	}
	return nil
}

func tableRows(stat render.Stat, _ Options) []byte { return stat.AppendTable(nil) }

func jsonRows(stat render.Stat, _ Options) []byte { return stat.AppendJSON(nil) }

func csvRows(stat render.Stat, options Options) []byte {
	return stat.AppendCSV(nil, cmp.Or(options.Separator, ","))
}
