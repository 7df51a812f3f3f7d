package rules_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sentinel/sentinel/engine/report"
	"github.com/sentinel/sentinel/rules"
)

func TestEveryIDIsInTheCatalogueOnce(t *testing.T) {
	file, err := parser.ParseFile(token.NewFileSet(), "ids.go", nil, 0)
	if err != nil {
		t.Fatal(err)
	}
	var declared, listed []string
	for node := range ast.Preorder(file) {
		if literal, ok := node.(*ast.BasicLit); ok {
			id, _ := strconv.Unquote(literal.Value)
			declared = append(declared, id)
		}
	}
	for _, r := range rules.All() {
		listed = append(listed, string(r.ID))
		if r.Title == "" || r.Why == "" || r.Remedy == "" || r.Example == "" && r.After == "" {
			t.Errorf("%s lacks a title, a reason, a remedy or an example", r.ID)
		}
		if r.Severity >= rules.Security && (len(r.OWASP) == 0 || len(r.CWE) == 0) {
			t.Errorf("%s lacks an OWASP or a CWE id", r.ID)
		}
	}
	slices.Sort(declared)
	slices.Sort(listed)
	if !slices.Equal(declared, listed) {
		t.Errorf("ids.go declares\n%v\nand the catalogue lists\n%v", declared, listed)
	}
}

func TestManualIsCurrent(t *testing.T) {
	page, err := os.ReadFile("../docs/rules.md")
	if err != nil {
		t.Fatal(err)
	}
	if strings.ReplaceAll(string(page), "\r\n", "\n") != report.RuleManual(rules.All()) {
		t.Error("docs/rules.md is out of date; run: go run . rules --format markdown > docs/rules.md")
	}
}
