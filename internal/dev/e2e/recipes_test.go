package e2e

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"utrace/internal/dev/fixture"
)

// recipeVariables mark the manual's examples that need a server of these tests.
var recipeVariables = []string{`"$URL"`, `"$NGINX"`, `"$REDIS"`}

// recipe is the manual's command that uses a variable, with JSON for its output.
// One on a live process lasts until its input ends.
func recipe(t *testing.T, variable string, environment []string) *exec.Cmd {
	t.Helper()
	examples := manualExamples(t)
	i := slices.IndexFunc(examples, func(example string) bool { return strings.Contains(example, variable) })
	if i < 0 {
		t.Fatalf("the manual has no example with %s", variable)
	}
	words := strings.SplitN(examples[i], " ", 3)
	line := fmt.Sprintf("exec %s %s -j -o - %s", utracePath(t), words[1], words[2])
	if before, after, isLive := strings.Cut(line, " -d 10s"); isLive {
		line = before + after + " -- sh -c 'echo attached; cat'"
	}
	command := exec.Command("sh", "-c", line)
	command.Env = append(utraceCommand(t).Env, environment...)
	return command
}

func freeLoopbackPort(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
}

func awaitServer(t *testing.T, server *running, network, address string) {
	t.Helper()
	eventually(t, "the server to listen", func() bool {
		if server.hasExited() {
			t.Fatalf("the server has ended: %s%s", server.Stdout.String(), server.Stderr.String())
		}
		connection, err := net.Dial(network, address)
		return err == nil && connection.Close() == nil
	})
}

// startNginx returns a private copy of nginx, and the environment for a private curl.
func startNginx(t *testing.T) (server *running, environment []string) {
	t.Helper()
	folder, port := t.TempDir(), freeLoopbackPort(t)
	libssl := strings.TrimSpace(fixture.Tool(t, "gcc", "-print-file-name=libssl.so.3"))
	fixture.Tool(t, "openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=localhost",
		"-keyout", folder+"/key.pem", "-out", folder+"/certificate.pem")
	settings := fixture.Tool(t, "sed", "s/:PORT/:"+port+"/", fixture.Source("values/nginx.conf"))
	if err := os.WriteFile(folder+"/nginx.conf", []byte(settings), 0o600); err != nil {
		t.Fatal(err)
	}
	command := exec.Command(fixture.Copy(t, "/usr/sbin/nginx"), "-p", folder, "-c", "nginx.conf", "-e", "stderr")
	command.Env = []string{"LD_LIBRARY_PATH=" + filepath.Dir(fixture.Copy(t, libssl))}
	server = startCommand(t, command)
	awaitServer(t, server, "tcp", "127.0.0.1:"+port)
	return server, []string{
		"LD_LIBRARY_PATH=" + filepath.Dir(fixture.Copy(t, libssl)), "no_proxy=*",
		"PATH=" + filepath.Dir(fixture.Copy(t, "curl")) + ":/usr/bin:/bin",
		"NGINX=" + server.Pid, "URL=https://127.0.0.1:" + port + "/secret",
	}
}

func TestRecipeForTLSPlaintext(t *testing.T) {
	t.Parallel()
	server, environment := startNginx(t)
	onServer := startCommand(t, recipe(t, `"$NGINX"`, environment))
	onServer.waitFor("attached")
	onClient := runCommand(t, recipe(t, `"$URL"`, environment)).mustSucceed(t)
	plaintext := func(output, name string) (text string) {
		rows, _ := parseTrace(t, jsonLines(output))
		for _, row := range rows {
			part, _ := row.Args[name].(string)
			text += part
		}
		return text
	}
	request, response := plaintext(onClient.Stdout, "sent"), plaintext(onClient.Stdout, "received")
	if !strings.HasPrefix(request, "GET /secret HTTP/1.1\r\n") || !strings.HasSuffix(request, "\r\n\r\n") ||
		!strings.HasPrefix(response, "HTTP/1.1 200 OK\r\n") || !strings.HasSuffix(response, "\r\n\r\nyou asked for /secret\n") {
		t.Errorf("curl sent %q and received %q", request, response)
	}
	served := onServer.finish().mustSucceed(t).Stdout
	if received, sent := plaintext(served, "received"), plaintext(served, "sent"); received != request || sent != response {
		t.Errorf("nginx received %q and sent %q", received, sent)
	}
	server.signal(syscall.SIGQUIT)
	server.wait().mustSucceed(t)
}

func TestRecipeForHotKeys(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	socket := filepath.Join(folder, "socket")
	server := startCommand(t, exec.Command(fixture.Copy(t, "redis-server"),
		"--port", "0", "--unixsocket", socket, "--save", "", "--dir", folder))
	awaitServer(t, server, "unix", socket)
	tracer := startCommand(t, recipe(t, `"$REDIS"`, []string{"REDIS=" + server.Pid}))
	tracer.waitFor("attached")
	long := strings.Repeat("long:", 20) // stored apart from its object, as short keys are not
	for key, times := range map[string]string{"user:1": "30", long: "20", "cart": "10"} {
		fixture.Tool(t, "redis-cli", "-s", socket, "-r", times, "get", key)
	}
	rows, _ := finishStat(t, tracer)
	var got []string
	for _, group := range rows["redis-server:lookupKey"].Groups {
		got = append(got, fmt.Sprint(group.Values["key"], "=", group.Count))
	}
	if want := "[user:1=30 " + long + "=20 cart=10]"; fmt.Sprint(got) != want {
		t.Errorf("got %s, want %s, in %+v", got, want, rows)
	}
}
