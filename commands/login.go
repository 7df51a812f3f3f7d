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
	"github.com/sentinel/sentinel/engine/report"
	"github.com/sentinel/sentinel/engine/report/terminal"
)

func loginCommand() command {
	return command{
		name:     "login",
		summary:  "sign in to a remote server",
		operands: "SERVER | URL",
		details:  "Opens the issuer's page in a browser, and keeps the tokens in the state directory. Other commands then use and refresh them.",
		flags:    []cli.Flag{noBrowserFlag(), configFlag()},
		run:      login,
	}
}

func logoutCommand() command {
	return command{
		name:     "logout",
		summary:  "delete a sign-in, and ask its issuer to revoke it",
		operands: "SERVER | URL",
		flags:    []cli.Flag{configFlag()},
		run:      logout,
	}
}

func noBrowserFlag() cli.Flag {
	return &cli.BoolFlag{Name: "no-browser", Usage: "print the sign-in page's address, and open nothing", DisableDefaultText: true}
}

func login(in *invocation) error {
	g, name, err := in.openForOne()
	if err != nil {
		return err
	}
	r, err := g.Login(in.Context.Context, name, in.guide)
	if err != nil {
		return err
	}
	if len(r.Checked) == 0 {
		return explain(r, report.Step{Purpose: "to review the launch, then sign in", Command: in.again("approve", []string{name}, "--login")})
	}
	_, err = fmt.Println("signed in to", terminal.Escape(r.Checked[0]))
	return err
}

func logout(in *invocation) error {
	g, name, err := in.openForOne()
	if err != nil {
		return err
	}
	departure, r, err := g.Logout(in.Context.Context, name)
	if err != nil {
		return err
	}
	if len(r.Checked) == 0 {
		return explain(r, report.Step{Purpose: "to sign out without the config", Command: []string{"sentinel", "logout", "URL"}})
	}
	if departure.RevokeErr != nil {
		logger.Warn("the tokens were deleted but not revoked",
			"error", departure.RevokeErr, "hint", "revoke them in your account at the issuer")
	}
	outcome := "signed out of"
	if !departure.Deleted {
		outcome = "not signed in to"
	}
	_, err = fmt.Println(outcome, terminal.Escape(r.Checked[0]))
	return err
}

func (in *invocation) openForOne() (_ *gate.Gate, name string, _ error) {
	if len(in.names()) != 1 {
		return nil, "", in.usage(in.Command.Name + " takes one server or URL")
	}
	g, err := in.project()
	return g, in.names()[0], err
}

func (in *invocation) guide(ctx context.Context, p gate.Prompt) string {
	fmt.Fprintf(os.Stderr, "Signing in to %s\n  issuer: %s\n  scopes: %s\n  page:   %s\n",
		terminal.Escape(p.Server), terminal.Escape(p.Issuer), terminal.Escape(cmp.Or(strings.Join(p.Scopes, " "), "the issuer's default")), terminal.Escape(p.Page))
	if in.Bool("no-browser") || browse(p.Page) != nil {
		fmt.Fprintln(os.Stderr, "Open that page in a browser.")
	}
	address, err := keyboard.ask(ctx, "Waiting. If the browser ends on a page that does not load, paste its address:")
	if err == nil && !isTerminal(os.Stdin) {
		fmt.Fprintln(os.Stderr) // no line end was echoed
	}
	return address
}

// browse starts a browser, which may outlive Sentinel.
func browse(page string) error {
	line := strings.Fields(cmp.Or(strings.TrimSpace(os.Getenv("BROWSER")),
		map[string]string{"darwin": "open", "windows": "rundll32 url.dll,FileProtocolHandler"}[runtime.GOOS], "xdg-open"))
	return exec.Command(line[0], append(line[1:], page)...).Start()
}
