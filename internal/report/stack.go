package report

// CutMark stands in place of the frames that a cut stack lacks.
func (s *Stack) CutMark() string { return "[cut: " + s.Cut + "]" }
