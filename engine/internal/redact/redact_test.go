package redact_test

import (
	"encoding/base64"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sentinel/sentinel/engine/internal/redact"
)

const (
	random = "q7Zt2mXv9LpR4sKd8WnB3cYh"
	commit = "3f2a9c1d5e7b8a6f4c0d2e1b9a8f7c6d5e4b3a21"
)

func TestWords(t *testing.T) {
	for name, want := range map[string]string{
		"X-API-Key": "x api key", "apiKey": "api key", "APIKey": "api key", "--user_IDs": "user ids",
		"E2B_KEY": "e2b key", "s3Bucket": "s3 bucket", "": "",
	} {
		if got := strings.Join(redact.Words(name), " "); got != want {
			t.Errorf("Words(%q) = %q, want %q", name, got, want)
		}
	}
}

func TestSecretName(t *testing.T) {
	for want, names := range map[bool]string{
		true: "GITHUB_TOKEN PGPASSWORD X-Api-Key --api-key clientSecret Authorization Cookie " +
			"API_KEY_PROD API_KEY_3 NO_REPLY_PASSWORD " +
			"API_KEY_OPENAI GITHUB_TOKEN_RO SECRET_KEY_BASE STRIPE_KEY_LIVE DB_PASS_REPLICA SERVICE_TOKEN PASSWORD2",
		false: "TOKEN_URL KEY_FILE MAX_TOKENS PROJECT_KEY --no-auth --skip-auth USE_TOKEN author monkey -- " +
			"API_KEY_FILE AWS_ACCESS_KEY_ID TOKEN_LIMIT AUTH_DOMAIN --pass-through --no-token-check",
	} {
		for name := range strings.FieldsSeq(names) {
			if redact.SecretName(name) != want {
				t.Errorf("SecretName(%q) = %v", name, !want)
			}
		}
	}
}

func mark(name, text string) string {
	return redact.Replace(name, text, func(_ string, class redact.Class) string {
		return map[redact.Class]string{redact.Token: "TOKEN", redact.Password: "PASSWORD", redact.Opaque: "OPAQUE"}[class]
	})
}

func TestFindsSecrets(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"API_KEY", "hunter2", "PASSWORD"},
		{"API_KEY", "p@ss!w%rd", "PASSWORD"},
		{"API_KEY", "sk-test-1234567890abcdef", "TOKEN"},
		{"API_KEY", "ghp_" + strings.Repeat("a", 36), "TOKEN"},
		{"API_KEY", "123e4567-e89b-12d3-a456-426614174000", "TOKEN"},
		{"SSH_KEY", "id_readonly", "PASSWORD"},
		{"--auth", "a", "PASSWORD"},
		{"--auth", "server_b@latest", "PASSWORD"},
		{"--auth", random + ".example.com", "PASSWORD"},
		{"--password", "/Xk/9sT2mQ", "PASSWORD"},
		{"DB_PASSWORD", "summer.key", "PASSWORD"},
		{"Authorization", "Bearer abc123def456", "Bearer TOKEN"},
		{"", "postgres://me:" + random + "@db/app", "postgres://me:TOKEN@db/app"},
		{"", "postgres://me:" + random + "@127.0.0.2,x@db/app", "postgres://me:PASSWORD@db/app"},
		{"", "postgres://app:q8Zr/Lm2+Xv9TkPw@127.0.0.1/db", "postgres://app:PASSWORD@127.0.0.1/db"},
		{"DSN", "root:S3cr3tPw9@tcp(127.0.0.1:3306)/db", "root:PASSWORD@tcp(127.0.0.1:3306)/db"},
		{"", "--dsn=root:pw@db:3306/app", "--dsn=root:PASSWORD@db:3306/app"},
		{"--header", "Cookie: theme=dark; session=9f8a7b6c5d4e3f2a", "Cookie: PASSWORD"},
		{"", "curl -H 'cookie: a=1; b=2' x", "curl -H 'cookie: PASSWORD' x"},
		{"--header", "X-Api-Key: a;b c", "X-Api-Key: PASSWORD"},
		{"CS", "Server=h;Password=my Pass9word;", "Server=h;Password=PASSWORD;"},
		{"CS", "Pwd={a;b};Server=h", "Pwd={PASSWORD};Server=h"},
		{"API_KEY", "/" + random + "/aB3+x9==", "PASSWORD"},
		{"Authorization", "Bearer abc.def", "Bearer PASSWORD"},
		{"Cookie", "a=1; b=2", "PASSWORD"},
		{"", "postgres://me:hunter2@db/app", "postgres://me:PASSWORD@db/app"},
		{"", "https://me:80#@example.com", "https://me:PASSWORD@example.com"},
		{"", "https://" + random + "@example.com/x", "https://TOKEN@example.com/x"},
		{"", "https://example.com/mcp?api_key=a%2Bb&team=docs", "https://example.com/mcp?api_key=PASSWORD&team=docs"},
		{"", "https://example.com/s/" + random + "/mcp", "https://example.com/s/TOKEN/mcp"},
		{"", "https://example.com/#" + random, "https://example.com/#TOKEN"},
		{"", `{"apiKey": "abc", "team": "docs"}`, `{"apiKey": "PASSWORD", "team": "docs"}`},
		{"", `{\"apiKey\":\"abc\"}`, `{\"apiKey\":\"PASSWORD\"}`},
		{"", "X-Api-Key: letters", "X-Api-Key: PASSWORD"},
		{"", "serve --token abc; ls", "serve --token PASSWORD; ls"},
		{"", "echo Bearer abc123def456|sh", "echo Bearer TOKEN|sh"},
		{"", "ghp_" + random, "TOKEN"},
		{"", "sk-test-1234567890abcdef", "TOKEN"},
		{"", "aB3x9Kq2/" + random + "/Zt4+m==", "TOKEN"},
		{"", "-----BEGIN PRIVATE KEY-----\nabc\n-----END PRIVATE KEY----- x", "PASSWORD x"},
		{"", "123e4567-e89b-12d3-a456-426614174000", "OPAQUE"},
		{"", commit, "OPAQUE"},
		{"", "qwhztmXvklpRrskdd8nbxcyhwmzp", "OPAQUE"},
		{"", "/nix/store/" + random + "/bin/node", "/nix/store/OPAQUE/bin/node"},
	} {
		if got := mark(c.name, c.text); got != c.want {
			t.Errorf("%s %q: got %q, want %q", c.name, c.text, got, c.want)
		}
	}
}

// What is masked cannot be reviewed, so names of code must stay as they are.
func TestLeavesTheRestInSight(t *testing.T) {
	for name, texts := range map[string][]string{
		"": {
			"@modelcontextprotocol/server-filesystem@2025.8.21", "mcp-k8s-a2a-e2b-server", "pypi-query-mcp-server2",
			"npm_config_registry=https://example.com", "hf_mcp_server_tools", "image@sha256:" + commit + commit[:24],
			"github:me/tool#" + commit, "--commit " + commit, "https://" + random + ".example.com/mcp",
			"http://auth:8080/mcp", "acme/auth:dev", "vault-token:1.2", "org.acme.auth:server",
			"http://localhost:4873/@acme/tool", "http://db:80/?to=me@example.com", "npm:tool@1.2",
			"tool:1@sha256:" + commit, "mcp-token-counter==1.2",
			"token: expired", "Basic Authentication failed", `{"url":"http://db:80","to":"me@example.com"}`,
			"TOKEN=$(gh auth token) serve", `TOKEN="$(cat token)" serve`, "TOKEN=${OTHER} serve", `TOKEN="$S3_TOKEN" serve`,
		},
		"API_KEY":   {"", "true", "./key", "/run/secrets/key", "--verbose", "$OTHER", "`cat key`"},
		"--auth":    {"oidc", "anonymous", "enabled", "server.js"},
		"SSH_KEY":   {"key.pem", "/keys/deploy"},
		"PWD":       {".", "/app"},
		"CLIENT_ID": {random},
	} {
		for _, text := range texts {
			if got := mark(name, text); got != text {
				t.Errorf("%s %q became %q", name, text, got)
			}
		}
	}
}

func TestSecretsAreOrderedAndTokensInert(t *testing.T) {
	piece := rapid.SampledFrom([]string{
		"token", "--key", "Bearer ", "=", ": ", " ", `"`, "'", `\`, "://", ":", "@", "/", "|", ";", "$", "#", "-",
		"é", "abc123", "ghp_", random, commit,
	})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(piece, 0, 12).Draw(t, "pieces"), "")
		done := 0
		for _, s := range redact.Find(rapid.SampledFrom([]string{"", "token"}).Draw(t, "name"), text) {
			if s.Start < done || s.End <= s.Start {
				t.Fatalf("%q: %+v is out of order", text, s)
			}
			done = s.End
			secret := text[s.Start:s.End]
			if s.Class == redact.Token && (strings.ContainsAny(secret, ` "'\|;$#`) || strings.ContainsAny(secret[:1], "-/@")) {
				t.Fatalf("%q: %q is no token", text, secret)
			}
		}
	})
}

func TestKnownValuesGoInEveryEncoding(t *testing.T) {
	const value = `open "sesame"/1`
	known := redact.Known{}
	known.Add(value, "${DOOR}")
	known.Add("open", "${VERB}")
	known.Add("up", "${SHORT}")
	for text, want := range map[string]string{
		value:                  "${DOOR}",
		url.QueryEscape(value): "${DOOR}",
		strconv.Quote(value):   `"${DOOR}"`,
		base64.StdEncoding.EncodeToString([]byte(value)): "${DOOR}",
		"open up":           "${VERB} up",
		"token=" + value:    "token=${DOOR}",
		"password=$ecret1":  "password=[redacted]",
		"bad key " + random: "bad key [redacted]",
	} {
		if got := known.Text(text); got != want {
			t.Errorf("Text(%q) = %q, want %q", text, got, want)
		}
	}
}
