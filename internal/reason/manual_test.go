package reason

import (
	"cmp"
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
)

var update = flag.Bool("update", false, "write the list of codes in the manual")

const (
	manualPage = "../../docs/output.md"
	// listStart is followed by the list, to the end of the page.
	listStart = "<!-- The rest is written from internal/reason by: go test ./internal/reason -update -->\n"
)

func TestTheManualListsEveryCode(t *testing.T) {
	page, err := os.ReadFile(manualPage)
	if err != nil {
		t.Fatal(err)
	}
	before, listed, found := strings.Cut(string(page), listStart)
	if !found {
		t.Fatalf("%s lacks the line %s", manualPage, listStart)
	}
	declared := listCodes(t)
	if *update {
		if err := os.WriteFile(manualPage, []byte(before+listStart+declared), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if diff := gocmp.Diff(listed, declared); diff != "" {
		t.Errorf("run 'go test ./internal/reason -update'; listed (-) and declared (+):\n%s", diff)
	}
}

// listCodes makes a table of each block of constants, under the block's comment.
func listCodes(t *testing.T) string {
	var list strings.Builder
	seen := map[string]bool{}
	paths, _ := filepath.Glob("*.go")
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)
		if err != nil {
			t.Fatal(err)
		}
		for _, declaration := range file.Decls {
			block, ok := declaration.(*ast.GenDecl)
			if !ok || block.Tok != token.CONST || strings.HasSuffix(path, "_test.go") {
				continue
			}
			fmt.Fprintf(&list, "\n%s\n\n| code | meaning |\n|---|---|\n", strings.TrimSuffix(oneLine(block.Doc), ".")+":")
			for _, spec := range block.Specs {
				constant := spec.(*ast.ValueSpec)
				code := strings.Trim(constant.Values[0].(*ast.BasicLit).Value, `"`)
				meaning := oneLine(cmp.Or(constant.Comment, constant.Doc))
				if rest, named := strings.CutPrefix(meaning, constant.Names[0].Name+": "); named {
					meaning = rest
				}
				if seen[code] || !regexp.MustCompile(`^[a-z][a-z0-9_]*$`).MatchString(code) || meaning == "" || block.Doc == nil {
					t.Errorf("%s: %q must be unique and in snake case; it and its block need a comment", path, code)
				}
				seen[code] = true
				fmt.Fprintf(&list, "| `%s` | %s |\n", code, meaning)
			}
		}
	}
	return list.String()
}

func oneLine(comment *ast.CommentGroup) string {
	return strings.Join(strings.Fields(comment.Text()), " ")
}
