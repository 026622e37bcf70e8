package result

// Figure is a duration, with how far it may be from the time that the same code
// takes without probes. Both are in nanoseconds.
type Figure struct{ Value, Uncertainty uint64 }

// TooShort reports whether the figure is lost in its uncertainty.
func (f Figure) TooShort() bool { return f.Value < f.Uncertainty }

// MeanFigure is the mean with the uncertainty of an average call. Errors of the
// calibration are the same in every call, so many calls do not shrink it.
func (l *Latency) MeanFigure() Figure { return Figure{l.Mean(), l.Uncertainty / max(l.Calls, 1)} }

// FigureAt gives a duration that some call took, such as Max or a percentile, the
// uncertainty of the calls that took about as long. Those may hold far more hits,
// or far fewer, than an average call.
func (l *Latency) FigureAt(duration uint64) Figure {
	bucket := BucketOf(duration)
	if calls := l.Durations[bucket]; calls > 0 {
		return Figure{duration, l.Uncertainties[bucket] / calls}
	}
	return Figure{duration, l.MeanFigure().Uncertainty}
}

// SumFigure gives Total or Self the uncertainty of all calls.
func (l *Latency) SumFigure(sum uint64) Figure { return Figure{sum, l.Uncertainty} }
