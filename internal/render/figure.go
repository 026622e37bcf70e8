package render

import "utrace/internal/result"

// tooShortMark comes before a duration that is smaller than its uncertainty.
const tooShortMark = "~"

// TooShortLegend explains the mark.
const TooShortLegend = tooShortMark + " marks a time that is smaller than its uncertainty"

// FormatFigure is FormatDuration, with a mark if the figure is too short to measure.
func FormatFigure(f result.Figure) string { return string(appendFigure(nil, f)) }

func appendFigure(out []byte, f result.Figure) []byte {
	if f.TooShort() {
		out = append(out, tooShortMark...)
	}
	return appendDuration(out, f.Value)
}

var latencyColumns = []string{"min", "mean", "p50", "p90", "p99", "max", "total", "self"}

// latencyFigures go with latencyColumns.
func latencyFigures(l *result.Latency) []result.Figure {
	return []result.Figure{
		l.FigureAt(l.Min), l.MeanFigure(),
		l.FigureAt(l.Percentile(50)), l.FigureAt(l.Percentile(90)), l.FigureAt(l.Percentile(99)),
		l.FigureAt(l.Max), l.SumFigure(l.Total), l.SumFigure(l.Self),
	}
}
