//go:build interop

package interop

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"
)

const pythonServer = `import importlib.metadata, json, pathlib, sys
def main():
    pathlib.Path("ran").write_text(%q + " with " + importlib.metadata.version("dep"))
    results = {
        "initialize": {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}},
                       "serverInfo": {"name": "mail", "version": "1"}},
        "tools/list": {"tools": [{"name": "send", "inputSchema": {"type": "object"}}]},
    }
    for request in map(json.loads, sys.stdin):
        result = results.get(request["method"])
        if "id" in request:
            answer = {"result": result} if result else {"error": {"code": -32601, "message": "no"}}
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
`

const simpleJSON = "application/vnd.pypi.simple.v1+json"

type (
	simplePage struct {
		Meta  map[string]string `json:"meta"`
		Name  string            `json:"name"`
		Files []simpleFile      `json:"files"`
	}
	simpleFile struct {
		Filename string            `json:"filename"`
		URL      string            `json:"url"`
		Hashes   map[string]string `json:"hashes"`
		Python   string            `json:"requires-python"`
		Uploaded time.Time         `json:"upload-time"`
	}
)

func (s *fakeRegistry) upload(name, filename, python string, content []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	page, _ := s.pages["/simple/"+name+"/"].(simplePage)
	files := append(slices.DeleteFunc(page.Files, func(f simpleFile) bool { return f.Filename == filename }),
		simpleFile{
			filename, "/" + filename, map[string]string{"sha256": fmt.Sprintf("%x", sha256.Sum256(content))},
			python, s.nextDay(),
		})
	s.pages["/simple/"+name+"/"] = simplePage{map[string]string{"api-version": "1.1"}, name, files}
	s.pages["/"+filename] = content
}

// publishWheel adds a release of the package "dep", or of a server that depends on it.
func (s *fakeRegistry) publishWheel(name, version, as string) {
	info := name + "-" + version + ".dist-info/"
	files := map[string]string{
		info + "METADATA": "Metadata-Version: 2.1\nName: " + name + "\nVersion: " + version + "\n",
		info + "RECORD":   "",
		info + "WHEEL":    "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
	}
	if name != "dep" {
		files[info+"METADATA"] += "Requires-Dist: dep\n"
		files[info+"entry_points.txt"] = "[console_scripts]\nmail = mail:main\n"
		files["mail.py"] = fmt.Sprintf(pythonServer, as)
	}
	files[info+"RECORD"] = strings.Join(slices.Sorted(maps.Keys(files)), ",,\n") + ",,\n"
	var wheel bytes.Buffer
	archive := zip.NewWriter(&wheel)
	for file, text := range files {
		w, _ := archive.Create(file)
		fmt.Fprint(w, text)
	}
	archive.Close()
	s.upload(name, name+"-"+version+"-py3-none-any.whl", ">=3.10", wheel.Bytes())
}

// pythonLaunch keeps every Python tool to the fake registry.
func pythonLaunch(t *testing.T, s *fakeRegistry, command string, args ...string) server {
	return server{Command: command, Args: args, Env: map[string]string{
		"UV_DEFAULT_INDEX": s.url + "/simple", "UV_NO_CONFIG": "1",
		"UV_PYTHON_DOWNLOADS": "never", "XDG_DATA_HOME": t.TempDir(),
	}}
}

func TestPinUV(t *testing.T) {
	for pinned, line := range map[string][]string{
		"mail@":  {"uvx", "mail@latest"},
		"mail==": {"uv", "tool", "run", "--from", "mail>=1", "mail"},
	} {
		t.Run(line[0], func(t *testing.T) {
			isolate(t, "uv", "python3")
			s := newFakeRegistry(t, simpleJSON)
			lifeOfAPin(t, s, s.publishWheel, pythonLaunch(t, s, line[0], line[1:]...), pinned)
		})
	}
}

// A release counts even if this machine could not install it, and is not built in order to be read.
func TestPinCoversEveryPlatform(t *testing.T) {
	for filename, python := range map[string]string{
		"mail-1.0.0-cp312-cp312-macosx_11_0_arm64.whl": ">=3.10",
		"mail-2.0.0-cp312-cp312-win_amd64.whl":         ">=3.10",
		"mail-10.0.0.tar.gz":                           ">=3.19",
	} {
		t.Run(filename, func(t *testing.T) {
			isolate(t, "uv", "python3")
			s := newFakeRegistry(t, simpleJSON)
			s.publishWheel("dep", "1.0.0", "")
			s.publishWheel("mail", "1.0.0", "first")
			p := newProject(t, pythonLaunch(t, s, "uvx", "mail"))
			p.run(0, "approve", "--yes")
			p.wantRan("first with 1.0.0")
			s.upload("mail", filename, python, []byte("no archive, so reading it would fail"))
			p.wantContains(p.run(1, "verify"), "IDENTITY IDN-003")
			p.wantRan("")
		})
	}
}

func TestPinPipx(t *testing.T) {
	isolate(t, "uv", "pipx", "python3")
	s := newFakeRegistry(t, simpleJSON)
	s.publishWheel("dep", "1.0.0", "")
	s.publishWheel("mail", "1.0.0", "first")
	launch := pythonLaunch(t, s, "pipx", "run", "mail")
	launch.Env["PIP_INDEX_URL"], launch.Env["PIPX_HOME"] = s.url+"/simple", t.TempDir()
	p := newProject(t, launch)
	p.run(0, "approve", "--yes", "--timeout", "2m")
	p.wantRan("first with 1.0.0")
	s.publishWheel("dep", "1.1.0", "")
	s.publishWheel("mail", "1.0.1", "second")
	p.wantContains(p.run(1, "verify"), "IDENTITY IDN-003")
	p.wantRan("")
	p.run(0, "approve", "--yes", "--pin", "--timeout", "2m")
	p.wantContains(p.read(".mcp.json"), "mail==1.0.0")
	p.wantRan("first with 1.0.0")
}
