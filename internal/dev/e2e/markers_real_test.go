package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"utrace/internal/dev/fixture"
)

func TestPostgresMarkers(t *testing.T) {
	t.Parallel()
	server, err := fixture.StartPostgres()
	if err != nil {
		t.Fatal(err)
	}
	defer server.Stop()
	// during traces the postmaster and its backends while a client runs.
	during := func(t *testing.T, tracerArgs []string, client ...string) (report string, clientLeft result) {
		tracer := start(t, append(tracerArgs, "-j", "-o", "-", "-f", "-p", server.Pid, "--", "sh", "-c", "echo attached >&2; cat")...)
		tracer.waitFor("attached")
		clientLeft = runCommand(t, server.Command(client[0], client[1:]...))
		return tracer.finish().mustSucceed(t).Stdout, clientLeft
	}

	t.Run("query texts", func(t *testing.T) {
		const clients, each = 3, 40
		report, pgbench := during(t, []string{"trace", "-e", "postgres:%query__start sql=$arg1:string"},
			"pgbench", "--no-vacuum", "-c", strconv.Itoa(clients), "-t", strconv.Itoa(each))
		pgbench.mustSucceed(t)
		rows, summary := parseTrace(t, report)
		for _, statement := range []string{
			"BEGIN;", "UPDATE pgbench_accounts SET", "SELECT abalance FROM", "UPDATE pgbench_tellers SET",
			"UPDATE pgbench_branches SET", "INSERT INTO pgbench_history", "END;",
		} {
			seen, backends := 0, map[int]bool{}
			for _, row := range rows {
				if sql := fmt.Sprint(row.Args["sql"]); strings.HasPrefix(sql, statement) && strings.HasSuffix(sql, ";") {
					seen++
					backends[row.Pid] = true
				}
			}
			if seen != clients*each || len(backends) != clients || summary.Lost != 0 {
				t.Errorf("%s: %d times in %d backends, %d lost", statement, seen, len(backends), summary.Lost)
			}
		}
	})

	// An error leaves by longjmp, past query__done.
	t.Run("span with a failing query", func(t *testing.T) {
		report, psql := during(t, []string{"trace", "-e", "postgres:%query__start..%query__done sql=$arg1:string"},
			"psql", "-X", "-c", "select 1", "-c", "select 1/0", "-c", "select pg_sleep(0.05)")
		if !strings.Contains(psql.Stderr, "division by zero") {
			t.Fatalf("psql: %+v", psql)
		}
		rows, _ := parseTrace(t, report)
		if len(rows) != 2 || rows[0].Args["sql"] != "select 1" || rows[1].Args["sql"] != "select pg_sleep(0.05)" || rows[1].Duration < 49e6 {
			t.Errorf("got %+v", rows)
		}
	})
}

func TestPythonMarkerAgreesWithCProfile(t *testing.T) {
	t.Parallel()
	python := fixture.Copy(t, "/usr/bin/python3.11")
	report, rest := runJSON(t, "stat", "-e", `calls=python3.11:%python:function__return fn=$arg2:string if fn ~ "work_*"`,
		"--", python, "-I", fixture.Source("markers/real/profiled.py"))
	want, got := map[string]int64{}, map[string]int64{}
	for line := range strings.Lines(rest.mustSucceed(t).Stdout) {
		name, count, _ := strings.Cut(strings.TrimSpace(line), " ")
		want[name], _ = strconv.ParseInt(count, 10, 64)
	}
	for _, group := range parseStat(t, report)["calls"].Groups {
		got[fmt.Sprint(group.Values["fn"])] = group.Count
	}
	if diff := cmp.Diff(want, got); diff != "" || len(want) != 3 {
		t.Errorf("cProfile counts %v; %s", want, diff)
	}
}

func TestJVMMarkerAgreesWithItsOwnCount(t *testing.T) {
	t.Parallel()
	// The JVM finds its home from where its libraries really are.
	installed, home := "/usr/lib/jvm/java-17-openjdk-"+fixture.Arch(), filepath.Join(t.TempDir(), "jdk")
	fixture.Tool(t, "cp", "--recursive", "--symbolic-link", installed, home)
	for _, name := range []string{"bin/java", "lib/libjli.so", "lib/server/libjvm.so"} {
		if err := os.Remove(filepath.Join(home, name)); err != nil {
			t.Fatal(err)
		}
		if _, err := fixture.CopyInto(filepath.Dir(filepath.Join(home, name)), filepath.Join(installed, name)); err != nil {
			t.Fatal(err)
		}
	}
	report, rest := runJSON(t, "stat", "-e", "full="+home+`/lib/server/libjvm.so:%hotspot:gc__begin if $arg1 != 0`,
		"--", home+"/bin/java", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Xms256m", fixture.Source("markers/real/Collect.java"))
	want, err := strconv.ParseInt(strings.TrimSpace(rest.mustSucceed(t).Stdout), 10, 64)
	if err != nil || want < 5 {
		t.Fatalf("the JVM printed %q", rest.Stdout)
	}
	wantCount(t, parseStat(t, report), "full", want)
}

func TestLibstdcxxMarkers(t *testing.T) {
	t.Parallel()
	program := fixture.Build(t, fixture.Program{Compiler: "g++", Sources: []string{"markers/real/throwing.cc"}, Flags: []string{"-Wl,-rpath,$ORIGIN"}})
	installed, _ := filepath.Glob("/usr/lib/*-linux-gnu/libstdc++.so.6")
	if _, err := fixture.CopyInto(filepath.Dir(program), installed[0]); err != nil {
		t.Fatal(err)
	}
	rows := statJSON(t, "-e", "libstdc++:%libstdcxx:*", "--", program)
	for marker, want := range map[string]int64{"throw": 7, "rethrow": 3, "catch": 10} {
		wantCount(t, rows, "libstdc++:%libstdcxx:"+marker, want)
	}
}
