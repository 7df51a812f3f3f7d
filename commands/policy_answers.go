package commands

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/sentinel/sentinel/engine/enforce/answers"
	"github.com/sentinel/sentinel/engine/operator"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/engine/report/terminal"
	"github.com/sentinel/sentinel/internal/hint"
)

func policyAnswersCommand() command {
	return command{
		name:     "answers",
		summary:  "list the answers that are remembered for this project",
		examples: []string{"sentinel policy answers"},
		flags:    []cli.Flag{formatFlag()},
		run:      runPolicyAnswers,
	}
}

func policyRevokeCommand() command {
	return command{
		name:     "revoke",
		summary:  "forget remembered answers, so that you are asked again",
		operands: "[ID...]",
		examples: []string{"sentinel policy revoke 9b1d44c7", "sentinel policy revoke --all"},
		flags:    []cli.Flag{switchFlag("all", "forget all of this project's answers"), formatFlag()},
		run:      runPolicyRevoke,
	}
}

func runPolicyAnswers(in *invocation) error {
	asJSON, err := in.wantsJSON()
	if err != nil {
		return err
	}
	root, err := project.FindRoot(".")
	if err != nil {
		return err
	}
	all, err := answers.Open(in.state, root).List()
	if err != nil {
		return err
	}
	text := "No answer is remembered for this project.\n"
	if len(all) > 0 {
		text = answerTable(all)
	}
	return printResult(asJSON, map[string][]answers.Answer{"answers": all}, text)
}

func runPolicyRevoke(in *invocation) error {
	asJSON, err := in.wantsJSON()
	if err != nil {
		return err
	}
	ids := in.names()
	if in.Bool("all") == (len(ids) > 0) {
		return in.usageError("name the answers to revoke, or pass --all")
	}
	root, err := project.FindRoot(".")
	if err != nil {
		return err
	}
	revoked, err := operator.Revoke(in.ctx, in.state, root, func(a answers.Answer) bool {
		return in.Bool("all") || slices.Contains(ids, a.ID)
	})
	if err != nil {
		return err
	}
	text := fmt.Sprintf("Revoked %s.\n", terminal.Count(len(revoked), "answer"))
	if err := printResult(asJSON, map[string][]answers.Answer{"revoked": revoked}, text); err != nil {
		return err
	}
	for _, id := range ids {
		if !slices.ContainsFunc(revoked, func(a answers.Answer) bool { return a.ID == id }) {
			return hint.New(fmt.Sprintf("this project has no answer %q", id), `run "sentinel policy answers"`)
		}
	}
	return nil
}

// revokeConversationAnswers ends the answers of all the project's conversations, also of
// those that a reset does not reach because they are untainted or not running.
func revokeConversationAnswers(in *invocation) error {
	root, err := project.FindRoot(".")
	if err != nil {
		return err
	}
	isForConversation := func(a answers.Answer) bool { return a.Scope == answers.Conversation }
	_, err = operator.Revoke(in.ctx, in.state, root, isForConversation)
	return err
}

func answerTable(list []answers.Answer) string {
	rows := [][]string{{"ID", "SCOPE", "GIVEN", "SERVER", "TOOL", "RULE", "FOR"}}
	for _, a := range list {
		reach := cmp.Or(a.Value, "(any call)")
		if a.Scope == answers.Once {
			reach = "(the same call)"
		}
		rows = append(rows, []string{a.ID, string(a.Scope), localTime(a.Given), a.Server, a.Tool, a.Rule, reach})
	}
	return terminal.Table(rows...)
}
