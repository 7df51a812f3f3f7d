package commands

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/sentinel/sentinel/engine/enforce/answers"
	"github.com/sentinel/sentinel/engine/operator"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/engine/report/terminal"
	"github.com/sentinel/sentinel/internal/hint"
)

func policyAllowCommand() command {
	scope := &cli.StringFlag{Name: "scope", Value: string(answers.Once), Usage: "with --yes, allow it for `SCOPE`"}
	return command{
		name:     "allow",
		summary:  "answer a question that a client could not ask",
		operands: "[ID]",
		details:  "The refusal of the call names the id. Without one, lists this project's requests.",
		examples: []string{"sentinel policy allow", "sentinel policy allow 5f0c9a1e"},
		flags: []cli.Flag{
			withChoices(scope, string(answers.Once), string(answers.Conversation), string(answers.Always)),
			yesFlag(),
			formatFlag(),
		},
		run: runPolicyAllow,
	}
}

func runPolicyAllow(in *invocation) error {
	asJSON, err := in.wantsJSON()
	switch {
	case err != nil:
		return err
	case len(in.names()) > 1, len(in.names()) == 0 && in.Bool("yes"):
		return in.usageError("name one request")
	case in.IsSet("scope") && !in.Bool("yes"):
		return in.usageError("--scope needs --yes; without it, you choose the scope at the question")
	case len(in.names()) == 0:
		return listRequests(in, asJSON)
	case !in.Bool("yes") && !isTerminal(os.Stdin):
		// An agent with a shell may be reading this, so the hint does not offer --yes.
		return hint.New("only a person at a terminal may allow a call", "ask the person to run this in their own")
	}
	request, err := answers.FindRequest(in.state, in.names()[0])
	if errors.Is(err, answers.ErrNoRequest) {
		return hint.With(err, `have the agent repeat the call, or run "sentinel policy allow" to list the requests`)
	}
	if err != nil {
		return err
	}
	scope := answers.Scope(in.String("scope"))
	if !in.Bool("yes") {
		scope, err = askScope(in, request)
		if err != nil {
			return err
		}
	}
	if scope == "" {
		fmt.Fprintln(os.Stderr, "Nothing is allowed.")
		if err := request.Close(in.state); err != nil {
			return err
		}
		return errFailed
	}
	if err := operator.Allow(in.ctx, in.state, request, scope); err != nil {
		return err
	}
	given := request.Answers(scope)
	text := answerTable(given) + "\nAllowed. Tell the agent to repeat the call.\n"
	return printResult(asJSON, map[string][]answers.Answer{"answers": given}, text)
}

// askScope shows a request, and returns the scope that the person chooses, or "" if they say no.
func askScope(in *invocation, request *answers.Request) (answers.Scope, error) {
	var page terminal.Page
	page.Line("In %s:", request.Project)
	page.Line("")
	for line := range strings.SplitSeq(request.Question, "\n") {
		page.Line("%s", line)
	}
	page.Line("")
	for i, choice := range request.Choices {
		page.Line("  %d  %s", i+1, choice.Label)
	}
	page.Line("  n  No")
	fmt.Fprint(os.Stderr, page.String())

	// The arguments may have scrolled the start of the question away.
	prompt := terminal.Escape(fmt.Sprintf("Allow %s?", describeRequest(request)))
	reply, err := keyboard.ask(in.ctx, prompt)
	if err != nil {
		return "", err
	}
	reply = strings.ToLower(reply)
	for i, choice := range request.Choices {
		if reply == strconv.Itoa(i+1) || reply == string(choice.Scope) {
			return choice.Scope, nil
		}
	}
	if reply == "n" || reply == "no" {
		return "", nil
	}
	return "", hint.New("that is no choice, so the request still waits", "run this again, and type a number or n")
}

// describeRequest names the tool of a request, and the values that the rules object to.
func describeRequest(request *answers.Request) string {
	var values []string
	for _, o := range request.Objections {
		value := strconv.QuoteToASCII(o.Value) // a letter of another script must not pass for a Latin one
		if o.Value != "" && !slices.Contains(values, value) {
			values = append(values, value)
		}
	}
	const maxValues = 5
	if len(values) > maxValues {
		values = append(values[:maxValues], fmt.Sprintf("and %d more", len(values)-maxValues))
	}
	if len(values) == 0 {
		return request.Tool
	}
	return request.Tool + " for " + strings.Join(values, ", ")
}

func listRequests(in *invocation, asJSON bool) error {
	root, err := project.FindRoot(".")
	if err != nil {
		return err
	}
	requests, err := answers.Open(in.state, root).Requests()
	if err != nil {
		return err
	}
	text := "No request of this project is waiting.\n"
	if len(requests) > 0 {
		rows := [][]string{{"ID", "EXPIRES", "SERVER", "CALL"}}
		for _, r := range requests {
			rows = append(rows, []string{r.ID, localTime(r.Expires), r.Server, describeRequest(&r)})
		}
		text = terminal.Table(rows...) + "\nTo see one whole and answer it, run \"sentinel policy allow ID\".\n"
	}
	return printResult(asJSON, map[string][]answers.Request{"requests": requests}, text)
}

func localTime(t time.Time) string { return t.Local().Format("2006-01-02 15:04") }
