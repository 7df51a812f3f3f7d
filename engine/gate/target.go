package gate

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/lock/lockfile"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/engine/project/clients"
	"github.com/sentinel/sentinel/internal/hint"
	"github.com/sentinel/sentinel/internal/suggest"
)

// Target is something to read a surface from: a command line if Command is
// set, and otherwise the configured server, URL or file that Name gives.
type Target struct {
	Name    string
	Command []string
}

func (t Target) isURL() bool {
	return strings.HasPrefix(t.Name, "http://") || strings.HasPrefix(t.Name, "https://")
}

// server returns the server that t stands for, or nil if t is a file or a directory.
func (t Target) server(p *project.Project) (*project.Server, error) {
	if len(t.Command) > 0 {
		dir, err := os.Getwd()
		if err != nil {
			return nil, err
		}
		program := t.Command[0]
		return p.Unconfigured(filepath.Base(program), clients.Launch{Command: program, Args: t.Command[1:], Dir: dir}), nil
	}
	if s := p.Server(t.Name); s != nil {
		return s, nil
	}
	if t.isURL() {
		if u, err := url.Parse(t.Name); err != nil || u.Host == "" {
			return nil, errors.New("the URL is not valid")
		}
		s := p.Unconfigured("", clients.Launch{URL: t.Name})
		s.Name = s.Launch.URL // without its secrets
		return s, nil
	}
	if _, err := os.Stat(t.Name); err != nil {
		problem := fmt.Sprintf("%q is not a configured server, a URL or a file%s", t.Name, suggestServer(p, t.Name))
		return nil, hint.New(problem, `to start a command, put it after "--"`)
	}
	return nil, nil //nolint:nilnil // a file is no server
}

// suggestServer returns the end of an error message that offers the configured server whose name is nearest.
func suggestServer(p *project.Project, name string) string {
	return suggest.Instead(name, baselineOf(p, lockfile.New()).ServerNames())
}

// resolveTargets returns the servers and the files that targets stand for, each once.
// No targets stand for every configured server.
func resolveTargets(p *project.Project, targets []Target) ([]*project.Server, []surfaceFile, error) {
	if len(targets) == 0 {
		return p.Servers, nil, nil
	}
	var servers []*project.Server
	var paths []string
	for _, t := range targets {
		s, err := t.server(p)
		if err != nil {
			return nil, nil, err
		}
		if s == nil {
			below, err := jsonFilesAt(t.Name)
			if err != nil {
				return nil, nil, err
			}
			paths = append(paths, below...)
		} else if !slices.Contains(servers, s) {
			servers = append(servers, s)
		}
	}
	slices.Sort(paths)
	var files []surfaceFile
	for _, path := range slices.Compact(paths) {
		file, err := readSurfaceFile(p, path)
		if err != nil {
			return nil, nil, err
		}
		files = append(files, file)
	}
	return servers, files, nil
}
