// Calls a spread of Go's library, and prints its time in nanoseconds.
package main

import (
	"bytes"
	"compress/flate"
	"crypto/sha256"
	"fmt"
	"go/format"
	"math/big"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

//go:noinline
func fibonacci(n int) int {
	if n < 2 {
		return n
	}
	return fibonacci(n-1) + fibonacci(n-2)
}

const source = `package p
type T struct{ a, b int }
func (t *T) f(xs []int) (n int) { for i, x := range xs { switch { case x > i: n += x; default: n-- } }; return }
`

func main() {
	rounds := 1
	if len(os.Args) > 1 {
		rounds, _ = strconv.Atoi(os.Args[1])
	}
	began := time.Now()
	var packed bytes.Buffer
	writer, _ := flate.NewWriter(&packed, flate.BestSpeed)
	for round := range rounds {
		text, _ := format.Source([]byte(source))
		words := strings.Fields(string(text))
		slices.Sort(words)
		power := new(big.Int).Exp(big.NewInt(7), big.NewInt(int64(100+round%8)), nil)
		writer.Write([]byte(strings.Join(words, strconv.Quote(power.String())) + strconv.Itoa(fibonacci(10))))
	}
	writer.Close()
	sum := sha256.Sum256(packed.Bytes())
	fmt.Printf("%d %x\n", time.Since(began), sum)
}
