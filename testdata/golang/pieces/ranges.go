//go:build go1.23

package main

func init() {
	names[13], names[14], names[15] = "main.upToThree", "main.loop", "main.loop-range1"
	more = func() {
		loop(upToThree)
		loopValue(upToThree)
	}
}

var loopValue = loop

//go:noinline
func upToThree(yield func(int) bool) {
	calls[13]++
	for i := 0; i < 3 && yield(i); i++ {
	}
}

func loop(numbers func(func(int) bool)) {
	calls[14]++
	for range numbers {
		calls[15]++
	}
}
