package commands

import (
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/sentinel/sentinel/engine/report"
	"github.com/sentinel/sentinel/internal/hint"
	"github.com/sentinel/sentinel/rules"
)

func rulesCommand() command {
	return command{
		name:     "rules",
		summary:  "list the rules, or explain some",
		operands: "[ID...]",
		examples: []string{"sentinel rules", "sentinel rules INJ-004"},
		flags:    []cli.Flag{formatFlag("markdown")},
		complete: ruleCandidates,
		run:      runRules,
	}
}

func runRules(in *invocation) error {
	format, err := in.format()
	if err != nil {
		return err
	}
	var chosen []rules.Rule
	for _, id := range in.names() {
		rule, ok := rules.Find(id)
		if !ok {
			return hint.With(fmt.Errorf("there is no rule %q", id), `run "sentinel rules" for the list`)
		}
		chosen = append(chosen, rule)
	}
	text := report.Explanations(chosen)
	if len(chosen) == 0 {
		chosen = rules.All()
		text = report.RuleTable(chosen)
	}
	switch format {
	case report.JSON:
		return report.WriteJSON(os.Stdout, struct {
			Rules []rules.Rule `json:"rules"`
		}{chosen})
	case report.SARIF:
		return in.usageError("--format: rules writes text, json or markdown")
	case report.Markdown:
		text = report.RuleManual(chosen)
	default:
	}
	_, err = fmt.Print(text)
	return err
}
