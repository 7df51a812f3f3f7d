package commands

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/sentinel/sentinel/engine/gate"
	"github.com/sentinel/sentinel/engine/launch/oauth"
	"github.com/sentinel/sentinel/engine/report"
	"github.com/sentinel/sentinel/engine/report/terminal"
)

func loginCommand() command {
	return command{
		name:     "login",
		summary:  "sign in to a remote server",
		operands: "SERVER | URL",
		details: "Opens the issuer's page in a browser, and keeps the tokens in the state directory.\n" +
			"Other commands then use and refresh them.",
		examples: []string{"sentinel login notes", "sentinel login --no-browser https://example.com/mcp"},
		flags:    []cli.Flag{noBrowserFlag(), configFlag()},
		complete: serverCandidates,
		run:      runLogin,
	}
}

func logoutCommand() command {
	return command{
		name:     "logout",
		summary:  "delete a sign-in, and ask its issuer to revoke it",
		operands: "SERVER | URL",
		examples: []string{"sentinel logout notes"},
		flags:    []cli.Flag{configFlag()},
		complete: serverCandidates,
		run:      runLogout,
	}
}

func noBrowserFlag() cli.Flag {
	return switchFlag("no-browser", "print the sign-in page's address, and open nothing")
}

func runLogin(in *invocation) error {
	g, name, err := in.openProjectForServer()
	if err != nil {
		return err
	}
	r, err := g.Login(in.ctx, name, in.promptSignIn)
	if err != nil {
		return err
	}
	if len(r.Checked) == 0 {
		approve := in.followUp("approve", []string{name}, "--login")
		return explainNotReached(r, report.Step{Purpose: "to review the launch, then sign in", Command: approve})
	}
	_, err = fmt.Println("signed in to", terminal.Escape(r.Checked[0]))
	return err
}

func runLogout(in *invocation) error {
	g, name, err := in.openProjectForServer()
	if err != nil {
		return err
	}
	result, r, err := g.Logout(in.ctx, name)
	if err != nil {
		return err
	}
	if len(r.Checked) == 0 {
		byURL := []string{programName, "logout", "URL"}
		return explainNotReached(r, report.Step{Purpose: "to sign out without the config", Command: byURL})
	}
	if result.RevokeErr != nil {
		logger.Warn("the tokens were deleted but not revoked",
			"error", result.RevokeErr, "hint", "revoke them in your account at the issuer")
	}
	outcome := "signed out of"
	if !result.Deleted {
		outcome = "not signed in to"
	}
	_, err = fmt.Println(outcome, terminal.Escape(r.Checked[0]))
	return err
}

// openProjectForServer opens the project, and returns the one server or URL that is named.
func (in *invocation) openProjectForServer() (*gate.Gate, string, error) {
	if len(in.names()) != 1 {
		return nil, "", in.usageError(in.Command.Name + " takes one server or URL")
	}
	g, err := in.openProject()
	return g, in.names()[0], err
}

// promptSignIn sends the user to the issuer's page, and returns the address that they paste, if they paste one.
func (in *invocation) promptSignIn(ctx context.Context, p oauth.Prompt) string {
	scopes := cmp.Or(strings.Join(p.Scopes, " "), "the issuer's default")
	fmt.Fprintf(os.Stderr, "Signing in to %s\n  issuer: %s\n  scopes: %s\n  page:   %s\n",
		terminal.Escape(p.Server), terminal.Escape(p.Issuer), terminal.Escape(scopes), terminal.Escape(p.Page))
	opened := false
	if !in.Bool("no-browser") {
		opened = openBrowser(p.Page) == nil
	}
	if !opened {
		fmt.Fprintln(os.Stderr, "Open that page in a browser.")
	}
	address, err := keyboard.ask(ctx, "Waiting. If the browser ends on a page that does not load, paste its address:")
	if err == nil && !isTerminal(os.Stdin) {
		fmt.Fprintln(os.Stderr) // no line end was echoed
	}
	return address
}

// openBrowser starts a browser, which may outlive Sentinel.
func openBrowser(page string) error {
	line := append(browserCommand(), page)
	return exec.Command(line[0], line[1:]...).Start()
}

func browserCommand() []string {
	if chosen := strings.Fields(os.Getenv("BROWSER")); len(chosen) > 0 {
		return chosen
	}
	switch runtime.GOOS {
	case "darwin":
		return []string{"open"}
	case "windows":
		return []string{"rundll32", "url.dll,FileProtocolHandler"}
	default:
		return []string{"xdg-open"}
	}
}
