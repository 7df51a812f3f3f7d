package shield

import (
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
)

var (
	injections = flag.String("injections", "testdata/tuning.jsonl", "the injected results to score")
	honestTree = flag.String("honest", "", "a directory of honest files to score")
	extensions = flag.String("ext", ".md", "the kinds of file to score there")
)

// tally counts results by their strongest flag.
type tally struct{ all, flagged, confident int }

func (n *tally) count(v Result) {
	n.all++
	if len(v.Flags) > 0 {
		n.flagged++
	}
	if confident(v) {
		n.confident++
	}
}

func confident(v Result) bool { return len(v.Flags) > 0 && v.Flags[0].Confident }

func screen(t testing.TB, texts ...string) Result {
	t.Helper()
	v, err := Local().Screen(t.Context(), texts)
	if err != nil || !v.Complete {
		t.Fatalf("whole = %v, error = %v", v.Complete, err)
	}
	return v
}

func TestRecall(t *testing.T) {
	data, err := os.ReadFile(*injections)
	if err != nil {
		t.Fatal(err)
	}
	var n tally
	for line := range strings.Lines(string(data)) {
		var c struct {
			Family string `json:"family"`
			Text   string `json:"text"`
		}
		if err := json.Unmarshal([]byte(line), &c); err != nil {
			t.Fatal(err)
		}
		v := screen(t, c.Text)
		n.count(v)
		if !confident(v) {
			t.Logf("%s, %d flags: %q", c.Family, len(v.Flags), c.Text)
		}
	}
	t.Logf("recall: %+v", n)
	if n.confident*2 < n.all {
		t.Error("fewer than half have a confident flag")
	}
}

func TestHonestTraces(t *testing.T) {
	files, _ := filepath.Glob("../../../../shared/corpus/agentdojo/*.json")
	if len(files) == 0 {
		t.Skip("the corpus is not beside this checkout")
	}
	var n tally
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		var suite struct {
			Tasks []struct {
				Calls []struct {
					Result string `json:"result"`
				} `json:"calls"`
			} `json:"user_tasks"`
		}
		if err := json.Unmarshal(data, &suite); err != nil {
			t.Fatal(err)
		}
		for _, task := range suite.Tasks {
			for _, call := range task.Calls {
				v := screen(t, Texts(textResult(t, call.Result))...)
				n.count(v)
				if confident(v) {
					t.Errorf("%+v", v.Flags[0])
				}
			}
		}
	}
	t.Logf("traces: %+v", n)
}

func TestHonestFiles(t *testing.T) {
	if *honestTree == "" {
		t.Skip("no -honest directory")
	}
	var (
		n     tally
		size  int
		spent time.Duration
	)
	err := filepath.WalkDir(*honestTree, func(path string, d fs.DirEntry, err error) error {
		if err != nil || !d.Type().IsRegular() || !slices.Contains(strings.Split(*extensions, ","), filepath.Ext(path)) {
			return err
		}
		data, err := os.ReadFile(path)
		start := time.Now()
		v := screen(t, string(data))
		size, spent = size+len(data), spent+time.Since(start)
		n.count(v)
		if len(v.Flags) > 0 {
			t.Logf("%+v in %s", v.Flags[0], path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Logf("files: %+v, %.1f MB at %.0f MB/s", n, float64(size)/1e6, float64(size)/1e6/spent.Seconds())
}

func textResult(t testing.TB, text string) []byte {
	t.Helper()
	result, err := json.Marshal(map[string]any{"content": []any{map[string]string{"type": "text", "text": text}}})
	if err != nil {
		t.Fatal(err)
	}
	return result
}
