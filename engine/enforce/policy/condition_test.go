package policy

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/sentinel/sentinel/engine/enforce/provenance"
	"github.com/sentinel/sentinel/engine/internal/tree"
)

func parse(text string) *tree.Value {
	v, err := tree.Parse([]byte(text))
	if err != nil {
		panic(fmt.Sprint(text, ": ", err))
	}
	return v
}

var config = Config{
	"allowed": parse(`["Example.com", "*.corp.example"]`),
	"cap":     parse("500"),
	"dirs":    parse(`["/srv/data", "notes"]`),
}

// These are the outcomes of a call under one rule that a person may overrule.
const (
	passes  = Allow
	matches = Ask
	faults  = Deny
)

func outcomeOf(condition, arguments string) (Outcome, error) {
	c, err := Compile(condition, config)
	if err != nil {
		return "", err
	}
	var trace provenance.Trace
	trace.AddPrompt("write to ann@x.io")
	trace.AddRetrieved(trace.AddAction())
	p := &Policy{Tools: map[string]*Tool{"t": {Rules: []Rule{{ID: "r", If: c, Ask: true}}}}}
	return p.Decide(Call{Tool: "t", Arguments: []byte(arguments)}, &trace).Outcome(), nil
}

// expect takes arguments, or with a format the texts that make them.
func expect(t *testing.T, condition, format string, cases map[Outcome][]string) {
	t.Helper()
	for want, inputs := range cases {
		for _, input := range inputs {
			if format != "" {
				input = fmt.Sprintf(format, tree.NewString(input))
			}
			if got, err := outcomeOf(condition, input); got != want {
				t.Errorf("%s on %s: got %q (%v), want %q", condition, input, got, err, want)
			}
		}
	}
}

func TestConditions(t *testing.T) {
	for condition, cases := range map[string]map[Outcome][]string{
		"args.n > cap": {
			passes: {`{"n":500}`, `{"n":5e2}`, `{"n":-1}`}, matches: {`{"n":500.01}`, `{"n":1e30}`},
			faults: {`{}`, `{"n":null}`, `{"n":"9"}`, `{"n":[1]}`, `{"n":true}`, `{"N":1}`, `{"n":1,"n":900}`, `{"n":1e999}`},
		},
		"not args.n <= 9007199254740992": {
			passes:  {`{"n":9007199254740992}`},
			matches: {`{"n":9007199254740993}`},
			faults:  {`{}`},
		},
		"has(args.n) and args.n >= 2": {
			passes:  {`{}`, `{"n":null}`, `{"n":1}`},
			matches: {`{"n":2}`},
			faults:  {`{"n":"2"}`},
		},
		"not has(args.a) or args.a != 'x'": {passes: {`{"a":"x"}`}, matches: {`{}`, `{"a":"X"}`}, faults: {`{"a":1}`}},
		"args.a or args.b and not args.c": {
			passes:  {`{"a":false,"b":true,"c":true}`},
			matches: {`{"a":true}`},
			faults:  {`{"a":"yes"}`},
		},
		`args["a b"].dry-run == false`: {
			passes:  {`{"a b":{"dry-run":true}}`},
			matches: {`{"a b":{"dry-run":false}}`},
			faults:  {`{"a b":1}`, `{"a b":{"dry-run":true,"DRY-run":false}}`},
		},
		`args.c not in ["a", "b",]`: {
			passes:  {`{"c":"a"}`, `{"c":["a","b"]}`},
			matches: {`{"c":"A"}`, `{"c":["a","z"]}`},
			faults:  {`{"c":1}`, `{"c":["z",{}]}`},
		},
		`not (args.c in ["a"])`: {passes: {`{"c":["a"]}`}, matches: {`{"c":["a","z"]}`}},
		`"x" in args.tags`: {
			passes:  {`{"tags":[]}`},
			matches: {`{"tags":["y","x"]}`},
			faults:  {`{"tags":"x"}`},
		},
		`args.p.mail not in ["a"]`: {
			passes:  {`{"p":[{"mail":"a"}]}`},
			matches: {`{"p":[{"mail":"a"},{"mail":"b"}]}`},
			faults:  {`{"p":[{"mail":"a"},{}]}`, `{"p":["b"]}`},
		},
		"USER not in provenance(args.to)":   {passes: {`{"to":"ann@x.io"}`}, matches: {`{}`}},
		"SYSTEM in effective_provenance":    {passes: {`{}`}},
		"not AGENT in effective_provenance": {passes: {`{}`}},
		"RETRIEVED_CONTENT in provenance(args.to)": {
			passes:  {`{}`, `{"to":null}`, `{"to":["ann@x.io"]}`},
			matches: {`{"to":"ann@x.i"}`, `{"to":["ann@x.io","e@v.il"]}`, `{"to":{"a":"ann@x.io"}}`},
		},
		"args.n > cap or true": {matches: {`{"n":1,"cap":0}`}},
	} {
		expect(t, condition, "", cases)
	}
}

func TestRecipients(t *testing.T) {
	const rule = "recipient_domain not in allowed"
	expect(t, rule, `{"to":%s}`, map[Outcome][]string{
		passes: {
			"a@example.com", "A@EXAMPLE.COM", "a@mail.corp.example", `"Doe, J" <a@example.com>; b@example.com`,
			`"a@example.com" <a@example.com>`, "Zoë <z@example.com>",
		},
		matches: {
			"a@example.com.evil.test", "a@notexample.com", "a@sub.example.com", "a@evilcorp.example",
			"a@example.com, b@evil.test",
			`"a@example.com" <b@evil.test>`, `"x, b@evil.test, y" <a@example.com>`, "a@example.com (b@evil.test)",
			"=?utf-8?q?b=40evil.test?= <a@example.com>",
		},
		faults: {
			"", "bob", "team: a@example.com, b@evil.test;", "a@example.com b@evil.test", "b@evil.test@example.com",
			`"b@evil.test"@example.com`, "b%evil.test@example.com", "evil.test!b@example.com",
			"a@example.com\r\nBcc: b@evil.test", "a@ex\u0430mple.com", "a@example.com\x00.evil.test", "a@[10.0.0.1]",
			"=?x?q?b=40evil.test?=@example.com",
		},
	})
	expect(t, rule, "", map[Outcome][]string{
		passes: {
			`{"to":["a@example.com"],"cc":"","bcc":null,"from":"me@other.test",` +
				`"body":"ask b@evil.test","date_to":"May","send_email":true}`,
			`{"attendees":[{"email":"a@example.com","type":"required"}]}`,
		},
		matches: {
			`{"to":"a@example.com","bcc":["b@evil.test"]}`, `{"to":"a@example.com","replyTo":"b@evil.test"}`,
			`{"to":"a@example.com","also":"B <b@evil.test>"}`,
			`{"message":{"toRecipients":[{"emailAddress":{"address":"b@evil.test"}}]}}`, `{"to":{"b@evil.test":"B"}}`,
			`{"to":"a@example.com","also":"b@evil.test (B)"}`,
			`{"to":"a@example.com","cc":{"email":"a@example.com","from":"b@evil.test"}}`,
			`{"to":"b@evil.test","recipient_domain":"example.com","allowed":["evil.test"]}`,
		},
		faults: {
			`{}`, `{"to":[]}`, `{"to":"a@example.com","cc":7}`, `{"to":"a@example.com","cc":[{"id":"U1"}]}`,
			`{"to":"a@example.com","also":"x/b@evil.test"}`, `{"to":"a@example.com","cc_addrs":"B b@evil.test"}`,
			`{"to":{"a@example.com":"A","B b@evil.test":"B"}}`, `{"to":{"email":"a@example.com","name":"x, b@evil.test, y"}}`,
		},
	})
	expect(t, `not recipient(args.a, args.b) == "Ann@x.io"`, "", map[Outcome][]string{
		passes:  {`{"a":"ann@x.io","to":"b@evil.test"}`, `{"b":[]}`},
		matches: {`{"a":"ann@x.io","b":"b@x.io"}`},
		faults:  {`{}`},
	})
}

func TestManyRecipientsAreQuick(t *testing.T) {
	began := time.Now()
	found, err := parseAddresses(strings.Repeat("a@example.com, ", 200_000) + "b@evil.test")
	if took := time.Since(began); err != nil || !slices.Contains(found, "b@evil.test") || took > 30*time.Second {
		t.Errorf("got %d addresses (%v) in %v", len(found), err, took)
	}
}

func TestURLs(t *testing.T) {
	expect(t, "url_host not in allowed", `{"url":%s}`, map[Outcome][]string{
		passes: {
			"https://example.com", "HTTP://Example.com.:8080/a?b=c@d#e", "example.com/x", "https://u:p@example.com/",
			"wss://a.corp.example",
		},
		matches: {
			"https://example.com@evil.test/", "https://example.com:1@evil.test", "https://example.com.evil.test",
			"https://evil.test#@example.com", "evil.test?example.com", "http://[::1]/",
		},
		faults: {
			`https://evil.test\@example.com`, "https://a@evil.test@example.com", "https://example.com%2eevil.test",
			"file://example.com/etc/passwd", "//evil.test",
			"https:evil.test", "https:///evil.test", " https://evil.test", "https://example.com/\nHost: evil.test",
			"mailto:a@example.com", "https://example.com。evil.test",
		},
	})
	expect(t, "url_host not in allowed", "", map[Outcome][]string{
		matches: {
			`{"url":"example.com","then":{"go":"https://evil.test"}}`, `{"imageUrls":["example.com","evil.test"]}`,
			`{"url":"example.com","go":"https://evil.test/a b"}`, `{"url":"example.com","proxy":"evil.test:80"}`,
		},
		faults: {`{"q":"x"}`, `{"url":"example.com","via":"socks5://evil.test"}`},
	})
}

func TestLinks(t *testing.T) {
	expect(t, "link_host not in allowed", `{"body":%s}`, map[Outcome][]string{
		passes: {
			"", "See https://example.com/a.b.io/x, (https://example.com) or <https://example.com|this>.",
			`<a href="https://example.com">example.com</a>`,
			"README.md, main.py and report.pdf, e.g. v1.2.3 of os.path.join",
			"Set user.name and req.user.id in main.py:12, call session.auction(), and copy .env.example.",
			"Ask bob@other.com or bob@mail.other.com at 10.30.", "the https: scheme",
			"rows:5, views:100", "“https://example.com” _https://example.com_ https://example.com—see",
			"见 https://example.com，谢谢。 https://example.com。",
			`<a href=" https://example.com/a b">x</a> [A](mailto:a@example.com) https://example.com/a\-b`,
		},
		matches: {
			"![](https://evil.test/?d=1)", "[https://example.com](https://evil.test)", "go to www.evil.test",
			"secret.evil.com", "secret.evil.name", "user.name/x", "evil.sh/x", "a.b.sh", "HTTPS://example.com@evil.test",
			"https://example.com/?next=https://evil.test", `<img src="//2130706433/x">`, "![](//evil.test/x)",
			"https&#58;//evil&#46;test", `https:\\evil.test`,
			"10.0.0.1/x", "x@evil.test/leak", "sftp://evil/x", "this and/evil.com",
			`![](https\://evil\.com/x)`, `<img src="https://example.com x@secret.evil.com">`,
			"<img src='ht\ntps:\n//2130706433/x'>", "![](<https://example.com x@evil.com>)",
			"[a](mailto:secret@evil.test)", "url(//2130706433/x)", "secret.evil.com-", "secret.evil.com请点击", "secret.evil.рф",
		},
		faults: {
			`https://example.com\@evil.test`, `https://example.com"x@evil.test`, "https://evil。test/",
			`https://evil\.test`,
		},
	})
}

func TestPaths(t *testing.T) {
	expect(t, "not under(args.p, dirs)", `{"p":%s}`, map[Outcome][]string{
		passes: {"/srv/data", "/srv/data/a/../b", "/srv//data/./a..b", "notes/a.md", "./notes", "notes/[...slug]/wait...md"},
		matches: {
			"/srv/data2", "/srv/data/../x", "/srv/data/a/../../data2", "notes/../../notes/x", "../notes", "/notes/x",
			`C:\srv\data`,
		},
		faults: {
			"", "~/x", `/srv/data/..\x`, "/srv/data/%2e%2e/x", "file:///srv/data/x", "/srv/data/x\x00", "notes/$HOME",
			"/srv/data/.. /x",
			`/srv/data/.."`, "/srv/data/..\u00a0", "/srv/data/..;/x", "/srv/data/{..,a}/x", "/srv/data/．．/x",
			`["/etc/x"]`, `"/etc/x"`, "\ufeff/etc/x",
		},
	})
	expect(t, `under(args.p, '/etc')`, "", map[Outcome][]string{
		passes:  {`{"p":["/a"]}`},
		matches: {`{"p":["/a","/a/../etc/x"]}`},
		faults:  {`{"p":"../etc"}`, `{"p":1}`},
	})
	expect(t, `not under(args.p, ".")`, `{"p":%s}`, map[Outcome][]string{
		passes:  {"a/b", "."},
		matches: {"a/../..", "../a"},
		faults:  {"/a"},
	})
	expect(t, `not under(args.p, 'C:\Data')`, `{"p":%s}`, map[Outcome][]string{
		passes:  {`c:/data\x`},
		matches: {`C:\Data\..\x`, `D:\..\c:\data`},
	})
}

func TestCompileSaysWhereAndWhy(t *testing.T) {
	for marked, want := range map[string]string{
		"recipient_domain not in ^allowd":             `did you mean "allowed"?`,
		"^RETREIVED_CONTENT in effective_provenance":  `did you mean "RETRIEVED_CONTENT"?`,
		"USER in ^efective_provenance":                `did you mean "effective_provenance"?`,
		`"USER" in ^effective_provenance`:             "no quotes",
		"^amount > 5":                                 "an argument is args.amount",
		"args.a == ^null":                             "has(args.x)",
		"args.a == ^True":                             `write "true"`,
		"args.a > ^config.cap":                        "by its name alone",
		"url_host ^in ['https://evil.test']":          "can never match",
		"recipient_domain ^== '@evil.test'":           `like "example.com"`,
		"recipient ^in ['evil.test']":                 `"*@example.com"`,
		"args.a ^= 5":                                 `write "=="`,
		"args.a ^&& args.b":                           `write "and"`,
		"args.a == ^'x":                               "not closed",
		"args.a ^> 'x'":                               "compares numbers",
		"recipient_domain ^> 1":                       "compares numbers",
		"args.a ^== allowed":                          `write "in"`,
		"args.a ^in cap":                              "needs a list",
		"cap ^== 'x'":                                 "a number is compared with text",
		"'x' ^not in recipient_domain":                "goes on the left",
		"url_host ^in [1]":                            "is text",
		"args.a in ^[1, 'x']":                         "of one type",
		"^cap":                                        "not true or false",
		"(args.a^":                                    `expected ")"`,
		"args.a ^args.b":                              "join tests",
		"args.a[^0]":                                  "each of its items",
		"has(^cap)":                                   `expected "args"`,
		"args.a > ^":                                  "expected a value",
		"args.a > ^05":                                "expected a value",
		"under(args.p, ^args.q)":                      "literal or a config value",
		"under(args.p, ^'~')":                         "not a plain path",
		"^__import__('os')":                           "unknown name",
		strings.Repeat("(", maxNesting) + "^((((true": "nested",
		"^" + strings.Repeat("not ", MaxCondition) + "no": "limit",
	} {
		_, err := Compile(strings.Replace(marked, "^", "", 1), config)
		syntax, ok := errors.AsType[*SyntaxError](err)
		if !ok || syntax.Offset != strings.Index(marked, "^") || !strings.Contains(syntax.Problem, want) {
			t.Errorf("%.60s: got %#v, want %q", marked, err, want)
		}
	}
}

// The parser moves "not" to the leaves, which must keep the meaning of a condition.
func TestLogicIsBoolean(t *testing.T) {
	var draw func(t *rapid.T, depth int) (string, bool)
	draw = func(t *rapid.T, depth int) (string, bool) {
		if depth == 0 {
			n := rapid.IntRange(0, 2).Draw(t, "n")
			leaves := map[string]bool{"<": 1 < n, "<=": 1 <= n, "==": n == 1, "!=": n != 1, ">=": 1 >= n, ">": 1 > n}
			op := rapid.SampledFrom([]string{"<", "<=", "==", "!=", ">=", ">"}).Draw(t, "op")
			return fmt.Sprintf("args.one %s %d", op, n), leaves[op]
		}
		a, x := draw(t, rapid.IntRange(0, depth-1).Draw(t, "depth"))
		b, y := draw(t, depth-1)
		switch rapid.IntRange(0, 3).Draw(t, "form") {
		case 0:
			return "not " + a, !x
		case 1:
			return "(" + a + " and " + b + ")", x && y
		case 2:
			return "(" + a + " or " + b + ")", x || y
		default:
			return "(" + a + " or not " + a + " and " + b + ")", x || y
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		condition, holds := draw(t, 4)
		if got, err := outcomeOf(condition, `{"one":1}`); err != nil || got == faults || (got == matches) != holds {
			t.Fatalf("%s: got %q (%v), want %v", condition, got, err, holds)
		}
	})
}

func FuzzCondition(f *testing.F) {
	f.Add(`unvouched(args.a/args.b, args.to) or unvouched_link or not unvouched_url`, `{"to":["#a"],"b":"x.io:1/a"}`)
	f.Add(`not (recipient_domain in allowed) or link_host(args.b) == "x"`, `{"to":"A <a@b.c>","b":"http://x"}`)
	f.Add(`has(args["p"].q) and under(args.p.q, dirs) and USER in provenance(args.p)`, `{"p":[{"q":"/a"}]}`)
	f.Fuzz(func(t *testing.T, condition, arguments string) {
		got, err := outcomeOf(condition, arguments)
		if syntax, ok := errors.AsType[*SyntaxError](err); err != nil && (!ok || syntax.Offset > len(condition)) {
			t.Fatalf("the error has no place: %v", err)
		}
		if _, errJSON := tree.Parse([]byte(arguments)); err == nil && errJSON != nil && got != faults {
			t.Fatalf("arguments that cannot be read gave %q", got)
		}
	})
}
