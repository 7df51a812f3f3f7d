package redact_test

import (
	"strings"
	"testing"

	"github.com/sentinel/sentinel/engine/internal/redact"
)

const recoveryPhrase = "legal winner thank year wave sausage worth useful legal winner thank yellow"

// settings splits lines of NAME=value, in which § is a gap.
func settings(text string) (pairs [][2]string) {
	for line := range strings.Lines(strings.TrimSpace(text)) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		pairs = append(pairs, [2]string{name, strings.ReplaceAll(value, "§", redact.Gap)})
	}
	return pairs
}

func TestOrdinarySettingsAreHarmless(t *testing.T) {
	for _, s := range settings(`
		EMPTY=
		DEBUG=true
		DEBUG=pw:api,mcp:*
		LIMIT=25
		MYSQL_USER=root
		ALLOWED_COMMANDS=ls,cat,pwd
		GOOGLE_CLOUD_PROJECT=acme-dev
		DISPLAY=:1
		PORT=8080
		MCP_TIMEOUT_MS=120000
		TEMPERATURE=0.7
		CACHE=512mb
		FASTMCP_LOG_LEVEL=ERROR
		RUST_LOG=server=debug,hyper=warn
		NODE_ENV=production
		AWS_PROFILE=work
		X=us-east-1
		OPENAI_MODEL=gpt-4o-mini
		GITHUB_TOOLSETS=repos,issues,pull_requests
		LANG=en_US.UTF-8
		TZ=America/New_York
		API=1.2.3
		Notion-Version=2022-06-28
		Accept=application/json, text/event-stream
		Authorization=Bearer §
		TOKEN=§
		PAIR=§:§
		DATA=§/data/notes.db
		DATA=./data
		DATA=~/Library/Application Support/notes
		DATA=C:\Program Files (x86)\notes
		MEMORY=memory.json
		PYTHONPATH=src
		PATH=/usr/local/bin:/bin:§
		GOOGLE_APPLICATION_CREDENTIALS=/etc/gcp/key.json
		API=https://gitlab.example.com/api/v4
		API=http://localhost:3000
		API=https://§/mcp
		DB=postgres://app:§@db:5432/app
		DB=sqlite:///data/notes.db
		PGHOST=db
		NO_PROXY=localhost,127.0.0.1,.corp.example.com
		NODE_OPTIONS=--require ./x.js
		NODE_OPTIONS=--max-old-space-size=4096 --import tsx --no-warnings
		JAVA_OPTS=-Xmx512m -Dfile.encoding=UTF-8`) {
		if !redact.Harmless(s[0], s[1]) {
			t.Errorf("%s=%q is not harmless", s[0], s[1])
		}
	}
}

func TestWhatMayBeASecretIsNotHarmless(t *testing.T) {
	for _, s := range settings(`
		X=hunter
		HA_URL=http://ha.local:8123/api/webhook/kitchen
		X=Winter2026e
		X=correct horse battery staple
		X=4821
		CARD_CVV=123
		PIN_MODE=4821
		X=4111111111111111
		LIMIT=4111111111111111
		X=4111-1111-1111-1111
		X=078-05-1120
		X=me@example.com
		X=john.smith
		X=/Xk/9sT2mQ
		X=-phunter2
		X=--login hunter2
		X=/usr/bin/login bob hunter2
		X=§hunter2
		X=scott/tiger@orcl
		X=§/tiger@orcl
		X=https://hunter2@a.test
		X=https://a.test/?code=hunter
		X=https://a.test/T0AB/B0cd
		WEBHOOK=https://a.test/my-topic
		X=!@#$%^
		Authorization=Digest hunter2 §
		LOG_LEVEL=` + recoveryPhrase) {
		if redact.Harmless(s[0], s[1]) {
			t.Errorf("%s=%q is harmless", s[0], s[1])
		}
	}
}

func TestCredentials(t *testing.T) {
	inURL := strings.ReplaceAll(recoveryPhrase, " ", "%20")
	spanish := "ábaco abdomen abeja abierto abogado abono aborto abrazo abrir abuelo abuso acabar"
	for _, c := range []struct{ name, text, want string }{
		{"", recoveryPhrase, recoveryPhrase},
		{"", `sign --words "` + recoveryPhrase + `" --json`, recoveryPhrase},
		{"", "https://a.test/?w=" + inURL + "&x=1", inURL},
		{"--mnemonic", spanish, spanish},
		{"", "scott/tiger@orcl", "tiger"},
		{"", "scott/tiger@10.0.0.1", "tiger"},
		{"", "--connect=scott/Winter2026e@db:1521/x", "Winter2026e"},
		{"", "jdbc:oracle:thin:scott/tiger@//db:1521/x", "tiger"},
		{"", `sqlplus scott/"p@ss word"@db`, `"p@ss word"`},
		{"", "scott/Tiger1@" + redact.Gap, "Tiger1"},

		{"", "read the notes that you find there and then write down what they say about them", ""},
		{"", "@scope/server@latest", ""},
		{"", "owner/repo@v1.2.3", ""},
		{"", "owner/repo@main", ""},
		{"--repo", "owner/repo@topic", ""},
		{"", "mcp/fetch@sha256:0123abcd", ""},
		{"", "mcp/fetch@" + redact.Gap, ""},
		{"", "example.com/server@topic", ""},
		{"", "git+https://a.test/owner/repo@topic", ""},
		{"", "node_modules/@scope/server/index.js", ""},
	} {
		var found []string
		for _, s := range redact.Credentials(c.name, c.text) {
			found = append(found, c.text[s.Start:s.End])
		}
		if got := strings.Join(found, "|"); got != c.want {
			t.Errorf("in %q: got %q, want %q", c.text, got, c.want)
		}
	}
}
