// Digest hashes three times, with code from Go's cryptographic module. With an
// argument it first waits for the end of its input.
package main

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
)

//go:noinline
func digest(text string) [32]byte { return sha256.Sum256([]byte(text)) }

func main() {
	if len(os.Args) > 1 {
		fmt.Println("ready")
		_, _ = io.ReadAll(os.Stdin)
	}
	for _, text := range []string{"a", "b", "c"} {
		fmt.Printf("%.4x\n", digest(text))
	}
}
