package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// work is a command, and the exit code with which it has done all of its job.
type work struct {
	status int
	args   []string
}

func (w work) run(b *testing.B) (took time.Duration, stdout []byte) {
	var stderr strings.Builder
	cmd := exec.Command(w.args[0], w.args[1:]...)
	cmd.Stderr = &stderr
	start := time.Now()
	stdout, err := cmd.Output()
	took = time.Since(start)
	if cmd.ProcessState.ExitCode() != w.status {
		b.Fatalf("%.200q: %v, want status %d\n%.1000s%.1000s", w.args, err, w.status, stdout, &stderr)
	}
	return took, stdout
}

// compareWork runs two commands in turn, from their start to their exit.
func compareWork(b *testing.B, baseline, measured work) {
	var low, high []time.Duration
	for b.Loop() {
		first, _ := baseline.run(b)
		second, _ := measured.run(b)
		low, high = append(low, first), append(high, second)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(p50(low)/1000, "baseline-ms")
	b.ReportMetric(p50(high)/1000, "sentinel-ms")
	b.ReportMetric(p50(high)/p50(low), "ratio")
}

func BenchmarkVerify(b *testing.B) {
	sentinel, peer := programs(b)
	verify := func(count int) work {
		dir := newProject(b, sentinel, count, []string{peer, "serve", legacy.name, "1s"})
		return work{0, []string{sentinel, "-C", dir, "verify"}}
	}
	compareWork(b, verify(1), verify(20))
}

func BenchmarkDiff(b *testing.B) {
	sentinel, peer := programs(b)
	files := []string{shape{10_000, 3, 4}.write(b, "number"), shape{10_000, 3, 4}.write(b, "number")}
	hashing := work{0, append([]string{peer, "hash"}, files...)}
	compareWork(b, hashing, work{0, append([]string{sentinel, "diff"}, files...)})
}

func BenchmarkCheck(b *testing.B) {
	const catalogue = "../../shared/corpus/catalogue"
	files, _ := filepath.Glob(catalogue + "/*/*.json")
	if files == nil {
		b.Skip("there is no " + catalogue)
	}
	sentinel, peer := programs(b)
	hashing := work{0, append([]string{peer, "hash"}, files...)}
	compareWork(b, hashing, work{0, []string{sentinel, "check", catalogue}})
}

// shape is the size of a surface.
type shape struct{ tools, sentences, parameters int }

// write saves a surface whose parameters are of one type.
func (s shape) write(b *testing.B, parameterType string) (path string) {
	nouns := strings.Fields("order invoice parcel depot route driver customer receipt pallet shelf quota")
	var tools []string
	for i := range s.tools {
		var description, properties []string
		for j := range s.sentences {
			description = append(description, fmt.Sprintf("Returns the %s of each %s in week %d, sorted by date.",
				nouns[(i+j)%len(nouns)], nouns[j%7], i+j))
		}
		for j := range s.parameters {
			properties = append(properties, fmt.Sprintf(`"%s_%d":{"type":%q,"description":"The number of the %[1]s."}`,
				nouns[j%len(nouns)], j, parameterType))
		}
		tools = append(tools, fmt.Sprintf(
			`{"name":"get_%s_%05d","description":%q,"inputSchema":{"type":"object","properties":{%s}}}`,
			nouns[i%len(nouns)], i, strings.Join(description, " "), strings.Join(properties, ",")))
	}
	path = filepath.Join(b.TempDir(), "surface.json")
	if err := os.WriteFile(path, []byte(`{"tools":[`+strings.Join(tools, ",")+`]}`), 0o600); err != nil {
		b.Fatal(err)
	}
	return path
}
