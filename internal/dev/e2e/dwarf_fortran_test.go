package e2e

import (
	"os"
	"strconv"
	"strings"
	"testing"

	"utrace/internal/dev/fixture"
)

func TestFortran(t *testing.T) {
	const source = "languages/fortran/grids.f90"
	text, err := os.ReadFile(fixture.Source(source))
	if err != nil {
		t.Fatal(err)
	}
	line := func(mark string) string {
		before, _, _ := strings.Cut(string(text), "! AT "+mark)
		return "grids.f90:" + strconv.Itoa(1+strings.Count(before, "\n"))
	}
	eachBuild(t, source, []string{"gfortran"}, []string{"-gdwarf-4", "-gdwarf-5"}, func(t *testing.T, program string) {
		const parameters = `{"given":[10,20],"label":"abc","n":2,"shaped":[[1,2],[5,6]]}`
		wantValues(t, program, []valueCase{
			{line("outside") + " row offset grid grid[2][0] grown unused word calls",
				`{"calls":41,"grid":[[1,2],[3,4],[5,6]],"grid[2][0]":5,"grown":[55,66],"offset":[7,8,9],` +
					`"row":[10,20,30],"unused":null,"word":"four"}`},
			{line("inside") + " $params", parameters},
			{"__grids_MOD_total%return n shaped label", `{"label":"abc","n":2,"shaped":[[1,2],[5,6]]}`},
			{"__grids_MOD_total%return $retval raw=$retval:s32", `{"raw":47,"retval":null}`},
		}, "--", program)
	})
}
