package project

import (
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/project/vars"
)

// allowlist is what a server inherits of Sentinel's environment, in any case:
// enough to find programs and reach the network, and none of CI's secrets.
var allowlist = strings.Fields(`
	HOME LOGNAME USER PATH SHELL TERM TMPDIR TZ LANG LC_ALL LC_CTYPE
	XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME XDG_RUNTIME_DIR

	APPDATA COMSPEC HOMEDRIVE HOMEPATH LOCALAPPDATA PATHEXT PROCESSOR_ARCHITECTURE PROGRAMDATA
	PROGRAMFILES SYSTEMDRIVE SYSTEMROOT TEMP TMP USERNAME USERPROFILE WINDIR

	HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY
	SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE PIP_CERT
`)

func inherited(name string) bool { return slices.Contains(allowlist, strings.ToUpper(name)) }

// environment returns the whole environment of the server's process.
func (e *expander) environment() ([]string, error) {
	env := map[string]string{}
	set := func(name, value string) { env[foldName(name)] = value }
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		if value, ok := lookupEnv(name); ok && inherited(name) {
			set(name, value)
			if strings.Contains(value, "://") { // a proxy's URL can hold a password
				e.noteSecrets(name, value)
			}
		}
	}
	if e.server.Syntax == vars.Claude || e.server.wasClaudes {
		env["CLAUDE_PROJECT_DIR"] = e.server.root
	}
	launch := e.server.Declared
	if launch.EnvFile != "" {
		values, err := e.envFile()
		if err != nil {
			return nil, err
		}
		for _, name := range slices.Sorted(maps.Keys(values)) {
			set(name, values[name])
		}
	}
	for _, name := range slices.Sorted(maps.Keys(launch.Env)) {
		if value, ok := e.expand(name, launch.Env[name]); ok {
			set(name, value)
		}
	}
	for _, name := range launch.Unset {
		delete(env, foldName(name))
	}
	var entries []string
	for _, name := range slices.Sorted(maps.Keys(env)) {
		entries = append(entries, name+"="+env[name])
	}
	return entries, nil
}

// foldName lets a server's PATH replace the Path that Windows gives Sentinel.
func foldName(name string) string {
	if runtime.GOOS == "windows" {
		return strings.ToUpper(name)
	}
	return name
}
