package plan

// IsTimed reports whether the event has durations.
func (e *Event) IsTimed() bool { return e.Mode == Calls || e.Mode == Spans }
