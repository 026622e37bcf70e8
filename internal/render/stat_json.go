package render

import (
	"fmt"

	"utrace/internal/result"
)

// AppendJSON writes one object per event, in the order that they were named.
func (s Stat) AppendJSON(out []byte) []byte {
	var stacks stackCache
	for i, key := range s.Keys() {
		out = append(s.appendEventJSON(out, &s.Events[i], key, &stacks), '\n')
	}
	return out
}

func (s Stat) appendEventJSON(out []byte, e *result.Event, key result.EventKey, stacks *stackCache) []byte {
	runs := int64(s.runCount())
	out = append(out, '{')
	if s.IntervalEnd > 0 {
		out = fmt.Appendf(out, `"interval":%.9f,`, s.IntervalEnd.Seconds())
	}
	out = appendJSONString(append(out, `"event":`...), e.Name)
	if e.Status == result.Skipped {
		out = append(out, `,"count":null,"counter-value":"<not counted>"`...)
	} else {
		out = fmt.Appendf(out, `,"count":%d,"counter-value":"%f"`, s.roundedMean(e), s.mean(e))
	}
	out = fmt.Appendf(out, `,"sites":%d,"status":"%s"`, e.Sites, e.Status)
	if len(e.Reasons) > 0 {
		out = appendJSONString(append(out, `,"reason":`...), e.ReasonText())
		out = appendJSONString(append(out, `,"reason_code":`...), string(e.Reasons[0].Code))
	}
	out = fmt.Appendf(out, `,"unit":"","event-runtime":%d,"pcnt-running":%.2f`,
		int64(s.Elapsed)/runs, percentRunning(e))
	out = fmt.Appendf(out, `,"metric-value":%f,"metric-unit":"/sec","overhead_ns":%d`,
		rate(float64(e.Count), s.Elapsed), int64(e.Overhead)/runs)
	if runs > 1 {
		out = fmt.Appendf(out, `,"variance":%.2f,"runs":%d,"total":%d`, s.spread(key), runs, e.Count)
	}
	if e.Undecided > 0 {
		out = fmt.Appendf(out, `,"undecided":%d`, e.Undecided)
	}
	if notes := Caveats(e); len(notes) > 0 {
		out = append(out, `,"notes":[`...)
		for _, note := range notes {
			out = appendJSONString(appendComma(out), note)
		}
		out = append(out, ']')
	}
	if e.Grouped {
		out = s.appendGroupsJSON(out, e, stacks)
	}
	return append(appendMeasuresJSON(out, e.Weight, e.Latency, e.Histogram), '}')
}

func percentRunning(e *result.Event) float64 {
	if e.Status == result.Skipped {
		return 0
	}
	return 100
}

func (s Stat) appendGroupsJSON(out []byte, e *result.Event, stacks *stackCache) []byte {
	shown, others := topGroups(e.Groups, s.Top)
	out = append(out, `,"groups":[`...)
	for _, g := range shown {
		out = AppendJSONObject(append(appendComma(out), `{"values":`...), g.Values)
		out = fmt.Appendf(out, `,"count":%d`, g.Count)
		if hasCaveats(g.Values) {
			out = appendCaveats(append(out, ','), g.Values)
		}
		out = s.spill(stacks.appendJSON(out, g.Stack))
		out = append(appendMeasuresJSON(out, g.Weight, g.Latency, g.Histogram), '}')
	}
	out = fmt.Appendf(out, `],"overflow":%d`, e.Overflow)
	if s.Top > 0 {
		out = fmt.Appendf(out, `,"others":%d`, others)
	}
	return out
}

func appendMeasuresJSON(out []byte, weight int64, latency *result.Latency, values *result.ValueHistogram) []byte {
	if weight != 0 {
		out = fmt.Appendf(out, `,"weight":%d`, weight)
	}
	if latency != nil {
		out = fmt.Appendf(out, `,"latency":{"calls":%d,"unfinished":%d`, latency.Calls, latency.Unfinished)
		figures := latencyFigures(latency)
		for i, figure := range figures {
			out = fmt.Appendf(out, `,"%s_ns":%d`, latencyColumns[i], figure.Value)
		}
		out = fmt.Appendf(out, `,"correction_ns":%d`, latency.MeanCorrection())
		out = fmt.Appendf(out, `,"uncertainty_ns":%d,"uncertainties":{`, latency.MeanFigure().Uncertainty)
		for i, figure := range figures {
			out = fmt.Appendf(appendComma(out), `"%s_ns":%d`, latencyColumns[i], figure.Uncertainty)
		}
		out = append(out, '}')
		out = append(appendBucketsJSON(out, latency.Durations), '}')
	}
	if values != nil {
		out = appendJSONString(append(out, `,"hist":{"name":`...), values.Name)
		out = fmt.Appendf(appendBucketsJSON(out, values.Buckets), `,"unavailable":%d}`, values.Unavailable)
	}
	return out
}

func appendBucketsJSON(out []byte, h result.Histogram) []byte {
	out = append(out, `,"buckets":[`...)
	for _, o := range octavesOf(h) {
		if least, greatest := o.bounds(); o.count > 0 {
			out = fmt.Appendf(appendComma(out), `{"min":%s,"max":%s,"count":%d}`, least, greatest, o.count)
		}
	}
	return append(out, ']')
}
