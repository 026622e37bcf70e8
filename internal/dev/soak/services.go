package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"utrace/internal/dev/fixture"
)

// service is a private server that is probed while it works.
type service struct {
	name, path, pid string
	// runs are utrace's arguments, less -p. The last is the one that is watched, so
	// its groups must be few: each new one is a result, which takes memory.
	runs [][]string
	// work does some transactions, checks them and returns how many.
	work func() (int, error)
	stop func()
}

func startPostgres() (*service, error) {
	server, err := fixture.StartPostgres()
	if err != nil {
		return nil, err
	}
	return &service{
		name: "PostgreSQL", path: server.Path, pid: server.Pid, stop: server.Stop,
		runs: [][]string{
			{"stat", "-f", "-e", "postgres:%*"},
			{"stat", "-f", "-e", "postgres:Exec*"},
			{"stat", "-f", "--attach=perf", "-e", "postgres:%transaction__commit"},
			{"stat", "-f", "--latency", "-e", "postgres:PortalRun"},
			{"stat", "-f", "--by", "stack", "-e", "postgres:%transaction__start"},
			{"trace", "-f", "-e", "postgres:%query__start sql=$arg1:string"},
			{"stat", "-f", "--by", "pid", "-e", "postgres:%query__start..%query__done"},
			{"stat", "-f", "--by", "comm", "-e", "postgres:%query__start..%query__done"},
		},
		work: func() (int, error) {
			// Short runs bring new backends, which -f must follow.
			const clients, each = 2, 300
			args := []string{"--no-vacuum", "--rate=200", "-c", strconv.Itoa(clients), "-t", strconv.Itoa(each)}
			output, err := server.Command("pgbench", args...).CombinedOutput()
			if err != nil || !strings.Contains(string(output), fmt.Sprintf("processed: %d/%[1]d", clients*each)) {
				return 0, fmt.Errorf("pgbench failed:\n%s", output)
			}
			return clients * each, nil
		},
	}, nil
}

func startGoServer(folder string) (*service, error) {
	path, err := fixture.Program{Compiler: "go", Sources: []string{"soak/server.go"}}.Install(folder)
	if err != nil {
		return nil, err
	}
	server := exec.Command(path)
	server.Stderr = os.Stderr
	output, err := server.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := server.Start(); err != nil {
		return nil, err
	}
	stop := func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	}
	var address string
	if _, err := fmt.Fscanln(output, &address); err != nil {
		stop()
		return nil, fmt.Errorf("the server gave no address: %w", err)
	}
	client := &http.Client{Timeout: time.Minute, Transport: &http.Transport{}}
	depth := 0
	return &service{
		name: "Go server", path: path, pid: strconv.Itoa(server.Process.Pid), stop: stop,
		runs: [][]string{
			{"stat", "-e", "server:net/http.*"},
			{"stat", "--attach=perf", "-e", "server:main.sum"},
			{"stat", "--latency", "-e", "server:main.*"},
			{"stat", "--by", "stack", "-e", "server:main.answer"},
			{"trace", "--latency", "-e", "server:main.answer path"},
			{"stat", "--latency", "-e", "server:main.answer path"},
		},
		work: func() (int, error) {
			time.Sleep(2 * time.Millisecond)
			depth = depth%100 + 1
			return 1, expect(client, fmt.Sprintf("http://%s/%d", address, depth), strconv.Itoa(depth*(depth+1)/2))
		},
	}, nil
}

func expect(client *http.Client, url, want string) error {
	response, err := client.Get(url)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	got, err := io.ReadAll(response.Body)
	if err == nil && string(got) != want {
		err = fmt.Errorf("%s gave %q, want %s", url, got, want)
	}
	return err
}

// load works until ctx ends or a transaction fails.
func (s *service) load(ctx context.Context) (transactions int, err error) {
	for ctx.Err() == nil {
		done, err := s.work()
		if err != nil {
			return transactions, err
		}
		transactions += done
	}
	return transactions, nil
}
