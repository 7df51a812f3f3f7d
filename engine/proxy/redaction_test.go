package proxy_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

func TestSecretsStayOutOfSpansWhereverTheyStand(t *testing.T) {
	t.Parallel()
	const given, issued = "plain&s3cr3t words", "ghp_s3cr3tC3d4E5f6G7h8I9j0K1l2"
	o := newOffice(t, route{legacy, overHTTP})
	o.configure(officePolicy + "record: full")
	o.write("key.txt", given)
	o.reader.configure(`headers: {X-Api-Key: "${file:key.txt}"}`)
	o.approve()
	c := o.connect(legacy, overStdio)
	check := func(what string) {
		t.Helper()
		lines := strings.Split(o.records(), "\n")
		for _, line := range lines[max(0, len(lines)-5):] {
			if len(line) > 72<<10 || strings.Contains(line, "s3cr3t") {
				t.Errorf("%s: the journal has %d bytes: %.900s", what, len(line), line)
			}
		}
	}
	o.returns(content("fine"))
	var leaves []string
	for i := range 500 {
		leaves = append(leaves, fmt.Sprintf(`"%d":"GB29"`, i))
	}
	for what, arguments := range map[string]string{
		"before its name":          `{"note":"it is s3cr3t","password":"s3cr3t"}`,
		"a key with a user's word": `{"` + issued + `":"GB29"}`,
		"long pointers":            `{"` + strings.Repeat("k ", 2000) + `":{` + strings.Join(leaves, ",") + `}}`,
		"at the end of the window": `{"a":"` + strings.Repeat(given, 300)[:5112/len(given)*len(given)] +
			" " + given + ` and on"}`,
		"text that grows": `{"password":["cted","dact","acte","ted]","eda]"],"a":"` +
			strings.Repeat("cted", 1000) + `"}`,
	} {
		wantServed(t, c.call("get_contacts", arguments, c.meta(`"sentinel/userPrompt":"Pay GB29"`)))
		check(what)
	}
	for _, text := range []string{given, "key\n" + issued, `{"password": "s3cr3t"}`} {
		long, _ := json.Marshal(text + strings.Repeat(" more", 2000))
		o.returns(`"content":[{"type":"text","text":` + string(long) + `}]`)
		wantServed(t, c.call("get_contacts", `{}`))
	}
	c.stop()
	if _, leak, found := strings.Cut(o.records(), "s3cr3t"); found {
		t.Errorf("the journal has a secret before %.100s", leak)
	}
}
