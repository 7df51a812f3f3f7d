package commands

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"text/tabwriter"

	"github.com/urfave/cli/v2"

	"github.com/sentinel/sentinel/engine/classify/eval"
	"github.com/sentinel/sentinel/engine/report"
	"github.com/sentinel/sentinel/engine/report/terminal"
)

func evalCommand() command {
	return command{
		name:     "eval",
		summary:  "measure the rules",
		operands: "[PATH...]",
		details: "With no path, measures precision and recall on the embedded corpus.\n" +
			"A directory holds honest surface files, which are releases of one server if they are numbered.\n" +
			"A .jsonl file holds poisoned tools aimed at those servers.",
		examples: []string{"sentinel eval", "sentinel eval --verbose surfaces/ poisoned.jsonl"},
		flags: []cli.Flag{
			formatFlag(),
			switchFlag("verbose", "list each miss and false alarm"),
			&cli.Float64Flag{
				Name:  "min-recall",
				Usage: "exit 1 if less than `PERCENT` of a set of poisoned tools is caught",
			},
		},
		run: runEval,
	}
}

func runEval(in *invocation) error {
	asJSON, err := in.wantsJSON()
	if err != nil {
		return err
	}
	tables, err := measure(in.names(), in.Float64("min-recall"))
	if err != nil {
		return err
	}
	if asJSON {
		err = report.WriteJSON(os.Stdout, struct {
			Tables []eval.Table `json:"tables"`
		}{tables})
	} else {
		err = printTables(tables, in.Bool("verbose"))
	}
	if err != nil {
		return err
	}
	if slices.ContainsFunc(tables, func(t eval.Table) bool { return t.Regression != "" }) {
		return errFailed
	}
	return nil
}

func measure(paths []string, minRecall float64) ([]eval.Table, error) {
	if len(paths) == 0 {
		t, err := eval.Labelled()
		return []eval.Table{t}, err
	}
	isPoisonedSet := func(path string) bool { return filepath.Ext(path) == ".jsonl" }
	servers, err := eval.ReadServers(slices.DeleteFunc(slices.Clone(paths), isPoisonedSet))
	if err != nil {
		return nil, err
	}
	tables := []eval.Table{servers.Releases(), servers.Audit()}
	for _, path := range paths {
		if isPoisonedSet(path) {
			t, err := servers.Poisoned(path, minRecall)
			if err != nil {
				return nil, err
			}
			tables = append(tables, t)
		}
	}
	return slices.DeleteFunc(tables, func(t eval.Table) bool { return len(t.Rows) == 0 }), nil
}

func printTables(tables []eval.Table, verbose bool) error {
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	verdict := "passed"
	for _, t := range tables {
		fmt.Fprintln(w, terminal.Escape(t.Title))
		for _, row := range t.Rows {
			fmt.Fprintf(w, "  %s\t", terminal.Escape(row.Name))
			if row.Precision != nil {
				fmt.Fprintf(w, "precision %s\trecall ", row.Precision)
			}
			fmt.Fprintln(w, cmp.Or(row.Recall, row.Escalated))
		}
		if verbose {
			for _, m := range t.Mistakes {
				fmt.Fprintf(w, "  - %s: %s\n", terminal.Escape(m.Case), terminal.Escape(m.Detail))
			}
		}
		if t.Regression != "" {
			verdict = "failed; --verbose lists the cases"
			fmt.Fprintf(w, "  regression: %s\n", t.Regression)
		}
		fmt.Fprintln(w)
	}
	fmt.Fprintln(w, verdict)
	return w.Flush()
}
