package project_test

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sentinel/sentinel/engine/project/clients"
)

const phrase = "legal winner thank year wave sausage worth useful legal winner thank yellow"

// unnamed are the places of a variable's or a header's value, under a name that says nothing.
var unnamed = []place{
	claudeAt(`{"command": "x", "env": {"X": "SECRET"}}`),
	claudeAt(`{"command": "x", "env": {"X": "${NOTES_NONE:-SECRET}"}}`),
	claudeAt(`{"command": "x", "env": {"X": "${HOME},SECRET"}}`),
	claudeAt(`{"url": "https://a.test", "headers": {"X-Team": "SECRET"}}`),
	claudeAt(`{"command": "docker", "args": ["run", "-e", "x=SECRET", "image"]}`),
	claudeAt(`{"command": "docker", "args": ["run", "--env=X=SECRET", "image"]}`),
	claudeAt(`{"command": "docker", "args": ["run", "-e", "X=${NOTES_NONE:-SECRET}", "image"]}`),
	claudeAt(`{"command": "env", "args": ["X=SECRET", "x"]}`),
	claudeAt(`{"command": "mcp-remote", "args": ["https://a.test", "--header", "X-Team: SECRET"]}`),
	claudeAt(`{"command": "sh", "args": ["-c", "X='SECRET' x"]}`),
	claudeAt(`{"url": "https://a.test", "headersHelper": "curl -H 'X-Team: SECRET' https://b.test"}`),
	{".vscode/mcp.json", `{"inputs": [{"id": "a", "default": "SECRET"}],
		"servers": {"notes": {"command": "x", "args": ["${input:a}"]}}}`},
}

func TestALiteralIsLockedAsItsHash(t *testing.T) {
	dir := t.TempDir()
	for _, p := range unnamed {
		s := p.holding(t, dir, "sesame")
		if launch := stored(t, s); strings.Contains(launch, "sesame") || !strings.Contains(launch, "literal:") {
			t.Errorf("%s is locked as %s", p.text, launch)
		}
		equal(t, p.text+" is noted as a secret", len(s.Secrets), 0)
		equal(t, p.text+" is shown to the reviewer", strings.Contains(s.DescribeForReview(""), "sesame"), true)
		equal(t, p.text+" passes for another", s.Launch.Equal(p.holding(t, dir, "sesamo").Launch), false)
		equal(t, p.text+" stays readable", strings.Contains(stored(t, p.holding(t, dir, "debug")), "debug"), true)
	}
	started := target(t, unnamed[0].holding(t, dir, "sesame"))
	equal(t, "log", started.Redact("refused sesame"), "refused ${X}")
}

func TestCredentialsReachNeitherLaunchNorReviewNorSurface(t *testing.T) {
	dir := t.TempDir()
	places := append([]place{
		positional,
		claudeAt(`{"command": "x", "args": ["--with=SECRET"]}`),
		claudeAt(`{"command": "x", "args": ["${NOTES_NONE:-SECRET}"]}`),
		claudeAt(`{"url": "https://a.test/mcp?with=SECRET"}`),
		claudeAt(`{"url": "https://a.test", "headersHelper": "sign 'SECRET'"}`),
	}, unnamed...)
	for value, secret := range map[string]string{phrase: "sausage", "scott/tiger@db:1521/x": "tiger"} {
		wantAbsent := func(where string, texts ...string) {
			t.Helper()
			if all := strings.Join(texts, "\n"); strings.Contains(all, secret) {
				t.Errorf("%s gives %s", where, all)
			}
		}
		for _, p := range places {
			s := p.holding(t, dir, value)
			started := target(t, s)
			wantAbsent(p.text, stored(t, s), s.DescribeForReview(""), started.Unexpand()(value), started.Redact(value))
			equal(t, p.text+" is noted as a secret", len(s.Secrets), 1)
		}
		s := declaring(".vscode/mcp.json", `{"command": "x", "envFile": ".env"}`).with(".env", "X="+value).notes(t)
		wantAbsent("an envFile", stored(t, s), s.DescribeForReview(""), target(t, s).Unexpand()(value))
		equal(t, "an envFile has a fast hash", strings.Contains(stored(t, s), "sha256:"), false)

		t.Setenv("NOTES_VALUE", value)
		wantAbsent("a variable", target(t, unnamed[0].holding(t, dir, "${NOTES_VALUE}")).Unexpand()(value))
	}
}

func TestAReviewerSeesAValueThatIsHashedWhole(t *testing.T) {
	for _, value := range []string{`--require ./x.js \u0001`, `--require ./x.js ${NOTES_NONE:-${<}`} {
		review := unnamed[0].holding(t, t.TempDir(), value).DescribeForReview("")
		equal(t, review, strings.Contains(review, "--require ./x.js"), true)
	}
}

func TestAPlaceholderInAConfigDoesNotPassForItsValue(t *testing.T) {
	dir := t.TempDir()
	for _, p := range unnamed[:2] {
		approved := p.holding(t, dir, "sesame").Launch
		value := approved.Env["X"]
		placeholder := value[strings.Index(value, "${<") : strings.Index(value, ">}")+len(">}")]
		equal(t, p.text, p.holding(t, dir, placeholder).Launch.Equal(approved), false)
	}
}

func TestHashingALaunchAgainChangesNothing(t *testing.T) {
	parts := rapid.SampledFrom([]string{
		"a", "X", "=", ": ", " ", "/", "@", "db", "$", "${", "}", "${A}", "${A:-", "${<token>}", "'", `"`,
		"-e", "--header", "scott/tiger@", "API_KEY", phrase,
	})
	text := rapid.Map(rapid.SliceOfN(parts, 0, 7), func(parts []string) string { return strings.Join(parts, "") })
	rapid.Check(t, func(t *rapid.T) {
		once, _ := clients.Launch{
			Args: rapid.SliceOfN(text, 0, 3).Draw(t, "args"),
			Env:  map[string]string{"X": text.Draw(t, "env")},
		}.HashLiterals()
		if twice, literals := once.HashLiterals(); !twice.Equal(once) || len(literals) > 0 {
			t.Fatalf("once:\n%s\ntwice:\n%s", once, twice)
		}
	})
}

func BenchmarkTwentyLiterals(b *testing.B) {
	for i := 0; b.Loop(); i++ {
		launch := clients.Launch{Env: map[string]string{}}
		for j := range 20 {
			launch.Env[fmt.Sprint("X", j)] = fmt.Sprint("word", i, "of", j)
		}
		launch.HashLiterals()
	}
}
