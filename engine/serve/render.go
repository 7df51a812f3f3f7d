package serve

import (
	"bytes"
	"embed"
	"fmt"
	"html/template"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/sentinel/sentinel/engine/internal/visible"
	"github.com/sentinel/sentinel/engine/monitor"
	"github.com/sentinel/sentinel/rules"
)

//go:embed web
var web embed.FS

var templates = sync.OnceValue(func() map[string]*template.Template {
	funcs := template.FuncMap{
		"show": show, "line": visible.Line, "clip": clip, "when": when, "clock": clock, "number": number, "json": indented,
		"verdicts": func() []monitor.Rating { return verdicts },
		"title":    func(id rules.ID) string { rule, _ := rules.Find(string(id)); return rule.Title },
	}
	all := map[string]*template.Template{}
	for name := range strings.FieldsSeq("servers server runs run ledger entry problem") {
		all[name] = template.Must(template.New("layout.html").Funcs(funcs).ParseFS(web, "web/layout.html", "web/"+name+".html"))
	}
	return all
})

func render(name string, value any, i integrity) ([]byte, error) {
	if _, failed := value.(problem); failed {
		name = "problem"
	}
	var b bytes.Buffer
	err := templates()[name].Execute(&b, struct {
		Name   string
		Ledger integrity
		Value  any
	}{name, i, value})
	return b.Bytes(), err
}

// show returns hostile text as HTML. Its escapes are marked, so that they differ from a backslash that was typed.
func show(value any) template.HTML {
	var b strings.Builder
	for text := fmt.Sprint(value); text != ""; {
		var plain, hidden string
		plain, text = cutFunc(text, visible.Hidden)
		hidden, text = cutFunc(text, func(r rune) bool { return !visible.Hidden(r) })
		b.WriteString(template.HTMLEscapeString(strings.ToValidUTF8(plain, "\uFFFD")))
		if hidden == "" {
			break
		}
		b.WriteString(`<span class="escape">` + visible.Line(hidden) + "</span>")
		if strings.Contains(hidden, "\n") { // one break for any number, which could push the rest out of sight
			b.WriteString("<br>")
		}
	}
	return template.HTML("<bdi>" + b.String() + "</bdi>") //nolint:gosec // escaped above
}

func cutFunc(s string, at func(rune) bool) (before, rest string) {
	if i := strings.IndexFunc(s, at); i >= 0 {
		return s[:i], s[i:]
	}
	return s, ""
}

func clip(n int, text any) string { return visible.Clip(fmt.Sprintf("%s", text), n) }

func indented(value any) (string, error) {
	text, err := visible.JSON(value)
	return string(text), err
}

// when takes a time, or one as the ledger spells it.
func when(value any) string {
	t, ok := value.(time.Time)
	if !ok {
		t, _ = time.Parse(time.RFC3339, fmt.Sprint(value)) // the zero time stands for any other
	}
	if t.IsZero() {
		return "never"
	}
	return t.UTC().Format("2 Jan 2006, 15:04 UTC")
}

func clock(stamp string) string {
	t, _ := time.Parse(time.RFC3339, stamp) // Sentinel wrote it
	return t.Format("15:04:05.000")
}

var thousands = regexp.MustCompile(`(\d)(\d{3})\b`)

func number(n any) string {
	text := fmt.Sprint(n)
	for thousands.MatchString(text) {
		text = thousands.ReplaceAllString(text, "$1,$2")
	}
	return text
}
