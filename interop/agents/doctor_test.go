//go:build interop && linux

package agents

import "github.com/go-json-experiment/json"

// report is the output of "sentinel doctor".
type report struct {
	Policy  string `json:"policy"`
	Clients []struct {
		Hooks struct {
			Heard string `json:"heard"`
		} `json:"hooks"`
		Servers []serverReport `json:"servers"`
	} `json:"clients"`
	Problems []struct {
		Cause string `json:"cause"`
	} `json:"problems"`
}

type serverReport struct {
	Name   string `json:"name"`
	Via    string `json:"via"`
	Status string `json:"status"`
}

func (r report) hooksHeard() bool { return r.Clients[0].Hooks.Heard != "" }

// doctor runs "sentinel doctor", which must exit with the status and find the project's one client.
func (w *workspace) doctor(status int) report {
	w.t.Helper()
	cmd := w.command("sentinel", "doctor", "--format", "json")
	cmd.Stderr = w.t.Output()
	out, err := cmd.Output()
	if cmd.ProcessState.ExitCode() != status {
		w.t.Fatalf("doctor: got %v, want status %d\n%s", err, status, out)
	}
	var r report
	w.must(json.Unmarshal(out, &r))
	if len(r.Clients) != 1 {
		w.t.Fatalf("doctor found %d clients, want 1\n%s", len(r.Clients), out)
	}
	return r
}
