// An HTTP server on loopback with its own clients. The output is as that of hazards.c.
package main

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"sync"
)

const clients, requests = 16, 100

type store struct{}

//go:noinline
func (*store) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/abort" {
		panic(http.ErrAbortHandler)
	}
	json.NewEncoder(w).Encode(map[string]string{"path": r.URL.Path})
}

func fetch(client *http.Client, url, path string) {
	response, err := client.Get(url + path)
	if err != nil {
		log.Fatal(err)
	}
	defer response.Body.Close()
	if body, _ := io.ReadAll(response.Body); string(body) != `{"path":"`+path+`"}`+"\n" {
		log.Fatalf("%s gave %q", path, body)
	}
}

func main() {
	server := httptest.NewServer(&store{})
	var all sync.WaitGroup
	for range clients {
		all.Go(func() {
			client := &http.Client{Transport: &http.Transport{}}
			// On a new connection a failed request is not sent again.
			if _, err := client.Get(server.URL + "/abort"); err == nil {
				log.Fatal("an aborted request succeeded")
			}
			for i := range requests {
				fetch(client, server.URL, fmt.Sprint("/", i))
			}
		})
	}
	all.Wait()
	server.Close()
	fmt.Println("main.(*store).ServeHTTP", clients*requests, clients)
	fmt.Println("net/http.serverHandler.ServeHTTP", clients*requests, clients)
	fmt.Println("main.fetch", clients*requests, 0)
}
