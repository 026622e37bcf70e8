// Fills a buffer on a stack that moves during the call.
package main

//go:noinline
func grow(depth int) byte {
	var room [256]byte
	if depth > 0 {
		room[depth%len(room)] = grow(depth - 1)
	}
	return room[1]
}

//go:noinline
func fill(buffer []byte) (n int) {
	grow(1000)
	return copy(buffer, "fresh")
}

func main() {
	buffer := [8]byte{'o', 'l', 'd'}
	fill(buffer[:])
}
