package e2e

import (
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"utrace/internal/dev/fixture"
)

// goRecipe runs the manual's command that holds part, on a server that gets each request once.
func goRecipe(t *testing.T, part string, requests map[string]string) map[string]statRow {
	t.Helper()
	var recipe string
	for _, example := range manualExamples(t) {
		if strings.Contains(example, part) && strings.Contains(example, "$SERVER") {
			recipe = strings.Replace(example, " -d 10s", " -j -o -", 1) + " -- sh -c 'echo attached >&2; cat'"
		}
	}
	if recipe == "" {
		t.Fatalf("the manual has no recipe with %s", part)
	}
	program := fixture.Build(t, fixture.Program{Compiler: "go", Sources: []string{"soak/server.go"}})
	server := startCommand(t, exec.Command(program))
	server.waitFor("\n")
	command := exec.Command("sh", "-c", "exec "+recipe)
	command.Env = append(utraceCommand(t).Env, "SERVER="+server.Pid, "PATH="+filepath.Dir(utracePath(t))+":/usr/bin:/bin")
	tracer := startCommand(t, command)
	tracer.waitFor("attached")
	for path, agent := range requests {
		request, _ := http.NewRequest(http.MethodGet, "http://"+strings.TrimSpace(server.Stdout.String())+path, nil)
		request.Header.Set("User-Agent", agent)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		response.Body.Close()
	}
	return parseStat(t, tracer.finish().mustSucceed(t).Stdout)
}

func TestRecipesForAGoServer(t *testing.T) {
	t.Parallel()
	requests := map[string]string{"/1": "curl", "/2": "curl", "/x": "wget", "/x?again": "curl", "/-4": "lynx"}
	got := map[string]int64{}
	for event, row := range goRecipe(t, "$error", requests) {
		for _, group := range row.Groups {
			got[event+" "+group.Values["error"].(map[string]any)["text"].(string)] += group.Count
		}
	}
	for _, row := range goRecipe(t, "Header[", requests) {
		for _, group := range row.Groups {
			got[group.Values["agent"].(string)] += group.Count
		}
	}
	if difference := cmp.Diff(map[string]int64{
		`server:main.parse%return bad path: strconv.Atoi: parsing "x": invalid syntax`: 2,
		"server:main.check%return negative number":                                     1,
		"server:main.parse%return negative number":                                     1,
		"curl": 3, "wget": 1, "lynx": 1,
	}, got); difference != "" {
		t.Error(difference)
	}
}
