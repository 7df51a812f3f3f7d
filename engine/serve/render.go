package serve

import (
	"bytes"
	"embed"
	"fmt"
	"html/template"
	"strings"
	"sync"
	"time"

	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
	"github.com/sentinel/sentinel/engine/internal/visible"
	"github.com/sentinel/sentinel/engine/monitor"
	"github.com/sentinel/sentinel/rules"
)

//go:embed web
var web embed.FS

// templates holds the template of each page, by name.
var templates = sync.OnceValue(func() map[string]*template.Template {
	funcs := template.FuncMap{
		"show":    escapeHTML,
		"line":    visible.Line,
		"clip":    clip,
		"when":    formatDate,
		"clock":   formatClock,
		"number":  formatNumber,
		"json":    formatJSON,
		"ratings": func() []monitor.Rating { return ratings },
		"title":   ruleTitle,
	}
	all := map[string]*template.Template{}
	for _, name := range []string{"servers", "server", "runs", "run", "ledger", "entry", "problem"} {
		layout := template.New("layout.html").Funcs(funcs)
		all[name] = template.Must(layout.ParseFS(web, "web/layout.html", "web/"+name+".html"))
	}
	return all
})

// render returns the named page for a view's value, under a header that shows the ledger's integrity.
func render(name string, value any, i integrity) ([]byte, error) {
	if _, failed := value.(problem); failed {
		name = "problem"
	}
	var b bytes.Buffer
	err := templates()[name].Execute(&b, struct {
		Name   string
		Ledger integrity
		Value  any
	}{Name: name, Ledger: i, Value: value})
	return b.Bytes(), err
}

// escapeHTML returns hostile text as HTML. Invisible characters become escape sequences, which are highlighted so
// that they differ from a backslash in the text.
func escapeHTML(value any) template.HTML {
	var b strings.Builder
	text := fmt.Sprint(value)
	for text != "" {
		var plain, hidden string
		plain, text = cutFunc(text, visible.Hidden)
		hidden, text = cutFunc(text, func(r rune) bool { return !visible.Hidden(r) })
		b.WriteString(template.HTMLEscapeString(strings.ToValidUTF8(plain, "\uFFFD")))
		if hidden == "" {
			break
		}
		b.WriteString(`<span class="escape">` + visible.Line(hidden) + "</span>")
		if strings.Contains(hidden, "\n") {
			// One break stands for any number, since many could push the rest out of sight.
			b.WriteString("<br>")
		}
	}
	return template.HTML("<bdi>" + b.String() + "</bdi>") //nolint:gosec // escaped above
}

// cutFunc splits s before the first rune that satisfies at.
func cutFunc(s string, at func(rune) bool) (before, rest string) {
	if i := strings.IndexFunc(s, at); i >= 0 {
		return s[:i], s[i:]
	}
	return s, ""
}

func ruleTitle(id rules.ID) string {
	rule, _ := rules.Find(string(id))
	return rule.Title
}

func clip(n int, text any) string { return visible.Clip(fmt.Sprintf("%s", text), n) }

func formatJSON(value any) (string, error) {
	text, err := visible.JSON(value)
	return string(text), err
}

// formatDate formats a [time.Time], or a time in RFC 3339 as the ledger stores it.
func formatDate(value any) string {
	t, ok := value.(time.Time)
	if !ok {
		t, _ = time.Parse(time.RFC3339, fmt.Sprint(value)) // anything else is the zero time
	}
	if t.IsZero() {
		return "never"
	}
	return t.UTC().Format("2 Jan 2006, 15:04 UTC")
}

func formatClock(stamp string) string {
	t, _ := time.Parse(time.RFC3339, stamp) // Sentinel wrote it
	return t.Format("15:04:05.000")
}

var thousands = lazyregexp.New(`(\d)(\d{3})\b`)

// formatNumber writes an integer with commas between the thousands.
func formatNumber(n any) string {
	text := fmt.Sprint(n)
	for thousands.MatchString(text) {
		text = thousands.ReplaceAllString(text, "$1,$2")
	}
	return text
}
