// Passes values to functions that do nothing, and prints each as fmt sees it:
// the function, %T and %v, apart by tabs. It builds with Go 1.18 and later.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"
)

type point struct{ X, y int32 }

type order struct {
	point
	Item  string
	Price float64
	Paid  bool
	Tags  []string
	Sizes [3]int8
	Note  any
	Stock map[string]int
}

type level uint16

type single struct{ counts map[int]int }

type large struct{ words [17]int64 }

type refusal struct {
	Code   int
	Reason string
}

func (r *refusal) Error() string { return "no probe can run this" }

type ring struct{ next any }

var sink int

func print(function string, value any) { fmt.Printf("%s\t%T\t%v\n", function, value, value) }

//go:noinline
func show(value any) { print("show", value) }

//go:noinline
func fail(n int, err error) (int, error) { print("fail", err); return n, err }

//go:noinline
func custom(err error) { sink++ }

//go:noinline
func hold(value any, writer io.Writer) { sink++ }

//go:noinline
func endless(value any) { sink++ }

//go:noinline
func lookUp(words map[string]int, numbers map[int16]string, big map[[17]int64]large, lists map[string][]string) {
	sink++
}

//go:noinline
func grown(numbers map[int]int) { sink++ }

//go:noinline
func clock(at time.Time, took time.Duration) { fmt.Printf("clock\t%v\t%v\n", at.UTC().Round(0), took) }

//go:noinline
func identify() {
	trace := make([]byte, 64)
	fmt.Printf("identify\t%s\n", strings.Fields(string(trace[:runtime.Stack(trace, false)]))[1])
}

//go:noinline
func parse(text string) (int, error) {
	if text == "" {
		return 0, io.ErrUnexpectedEOF
	}
	return len(text), nil
}

func interfaces() {
	full := order{point{-1, 2}, "tea", 2.5, true, []string{"a", "b"}, [3]int8{-1, 0, 1}, point{3, 4}, map[string]int{"left": 7}}
	for _, value := range []any{
		nil, -5, uint8(200), level(3), float32(0.25), true, "text", "", point{1, -2}, &point{3, 4}, (*point)(nil),
		full, &full, []int{1, 2, 3}, []any{1, "two", nil}, [2]string{"x", "y"}, struct{}{},
		map[string]int{"one": 1, "two": 2}, map[level]point{1: {2, 3}}, map[int]int{}, single{map[int]int{4: 5}},
		[1]map[int]bool{{6: true}},
	} {
		show(value)
	}
	hold(&full, os.Stdout)
	hold(7, io.Discard)
	loop := &ring{}
	loop.next = loop
	endless(loop)
	endless(strings.Repeat("long ", 1000))
	endless(make([]order, 100))
}

func failures() {
	_, missing := os.Open("/no/such/file")
	address := func(ip string, port int, zone string) net.Addr {
		return &net.TCPAddr{IP: net.ParseIP(ip), Port: port, Zone: zone}
	}
	refused := os.NewSyscallError("connect", syscall.ECONNREFUSED)
	list := []error{
		nil, io.EOF, errors.New(""), fmt.Errorf("step %d", 3), fmt.Errorf("loading: %w", missing), missing,
		syscall.EAGAIN, syscall.Errno(0), syscall.Errno(4321), os.Rename("/no/old", "/no/new"), refused,
		context.Canceled, context.DeadlineExceeded, os.ErrDeadlineExceeded, net.ErrClosed,
		&net.OpError{Op: "read", Err: io.EOF},
		&net.OpError{Op: "dial", Net: "unix", Addr: &net.UnixAddr{Name: "/run/x"}, Err: syscall.ENOENT},
		&net.OpError{Op: "write", Net: "udp", Source: &net.UDPAddr{IP: net.IP{10, 0, 100, 255}, Port: 53}, Err: refused},
		&net.OpError{Op: "listen", Net: "ip", Addr: &net.IPAddr{IP: net.ParseIP("::1")}, Err: syscall.EPERM},
		&net.DNSError{Err: "no such host", Name: "a.invalid", Server: "127.0.0.53:53"},
		&net.AddrError{Err: "missing port in address", Addr: "host"},
	}
	for _, ip := range []string{
		"", "127.0.0.1", "::", "::1", "fe80::", "2001:db8::ff00:42:8329", "1:0:2:0:0:3:0:0", "1:0:0:2:0:0:0:3", "1:2:3:4:5:6:0:8",
	} {
		list = append(list, &net.OpError{Op: "read", Net: "tcp", Source: address(ip, 0, ""), Addr: address(ip, 65535, "lo"), Err: refused})
	}
	for i, err := range list {
		fail(i, err)
	}
	custom(&refusal{403, "closed"})
	custom(&os.PathError{Op: "open", Path: "/x", Err: &refusal{1, "inner"}})
	for i := 0; i < 300; i++ {
		custom(fmt.Errorf("worker %d", i%3))
	}
	for _, text := range []string{"", "a", "", "bc", ""} {
		parse(text)
	}
}

func maps() {
	words, numbers := map[string]int{"": -1}, map[int16]string{}
	for i := 0; i < 900; i++ {
		words["a key of several words "+strconv.Itoa(i)] = i
		numbers[int16(-i)] = "minus " + strconv.Itoa(i)
	}
	delete(words, "a key of several words 5")
	lookUp(words, numbers, map[[17]int64]large{{1}: {[17]int64{2}}}, map[string][]string{"Accept": {"text", "image"}})
	lookUp(nil, nil, nil, nil)
	// Each size finds the map at another stage of its growth.
	growing := map[int]int{}
	for i := 0; i < 1000; i++ {
		growing[i] = i * i
		grown(growing)
	}
	for i := 1000; i < 200000; i++ {
		growing[i] = i * i
	}
	grown(growing)
}

func main() {
	interfaces()
	failures()
	maps()
	clock(time.Time{}, 0)
	clock(time.Date(2009, 11, 10, 23, 0, 0, 5, time.FixedZone("east", 3600)), 1500*time.Millisecond)
	clock(time.Now(), -90*time.Minute)
	for i := 0; i < 3; i++ {
		done := make(chan bool)
		go func() { identify(); close(done) }()
		<-done
	}
}
