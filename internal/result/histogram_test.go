package result

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestPercentilesAreWithinTwoPercent(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 50 {
		var latency Latency
		durations := make([]uint64, 1+random.IntN(500))
		for i := range durations {
			durations[i] = uint64(math.Exp(random.Float64() * 28))
			latency.Add(durations[i], 0)
		}
		slices.Sort(durations)
		for _, percent := range []int{50, 90, 99} {
			want := float64(durations[(len(durations)*percent+99)/100-1])
			if got := float64(latency.Percentile(float64(percent))); math.Abs(got-want) > 0.02*want {
				t.Fatalf("p%d of %d calls is %v; want %v", percent, len(durations), got, want)
			}
		}
	}
}
