// An HTTP server on loopback that prints its address. GET /N answers with the
// sum of 1 to N, by a recursion that makes each new goroutine's stack grow.
package main

import (
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"strconv"
)

//go:noinline
func sum(n int) int {
	var ballast [64]int
	ballast[n%len(ballast)] = n
	if n <= 0 {
		return 0
	}
	return sum(n-1) + ballast[n%len(ballast)]
}

//go:noinline
func check(n int) error {
	if n < 0 {
		return errors.New("negative number")
	}
	return nil
}

//go:noinline
func parse(path string) (int, error) {
	n, err := strconv.Atoi(path[1:])
	if err != nil {
		return 0, fmt.Errorf("bad path: %w", err)
	}
	return max(n, 0), check(n)
}

//go:noinline
func answer(path string) int {
	n, _ := parse(path)
	result := make(chan int)
	go func() { result <- sum(n) }()
	return <-result
}

func main() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(listener.Addr())
	log.Fatal(http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, answer(r.URL.Path))
	})))
}
