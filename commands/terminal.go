package commands

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/sentinel/sentinel/engine/report/terminal"
	"github.com/sentinel/sentinel/internal/hint"
	"github.com/sentinel/sentinel/internal/logtext"
)

// logger is the log of every command. It writes to stderr in the same form as errors.
var logger = logtext.New(printProblem)

// printProblem writes a message and its hint, either of which may hold hostile text, to stderr.
func printProblem(text, advice string) { fmt.Fprint(os.Stderr, terminal.Problem(text, advice)) }

func printError(err error) { printProblem(err.Error(), hint.Of(err)) }

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

func useColour(f *os.File) bool {
	return isTerminal(f) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}

// probeProgress returns what shows the servers being waited for, or nil off a terminal.
func probeProgress() func(total int, waiting []string) {
	if !isTerminal(os.Stderr) {
		return nil
	}
	var bar *progressbar.ProgressBar
	return func(total int, waiting []string) {
		if bar == nil {
			bar = progressbar.NewOptions(total,
				progressbar.OptionSetWriter(os.Stderr),
				progressbar.OptionSetWidth(10),
				progressbar.OptionShowCount(),
				progressbar.OptionSetPredictTime(false),
				progressbar.OptionSetElapsedTime(false),
				progressbar.OptionClearOnFinish(),
				progressbar.OptionSetRenderBlankState(true),
			)
		}
		if len(waiting) > 0 {
			bar.Describe(fmt.Sprintf("probing %.40s", terminal.Escape(strings.Join(waiting, ", "))))
		}
		_ = bar.Set(total - len(waiting)) // progress that cannot be drawn is no reason to stop
	}
}

// prompter asks the person at the terminal.
type prompter struct {
	input *bufio.Reader
	// pending gets the line that is being read. A read cannot be cancelled, so it outlasts a question that is
	// withdrawn, and serves the next.
	pending chan string
}

var keyboard = &prompter{input: bufio.NewReader(os.Stdin)}

// ask returns one line. The end of input is an empty answer, and Ctrl-C an error.
func (p *prompter) ask(ctx context.Context, question string) (string, error) {
	fmt.Fprint(os.Stderr, question, " ")
	if p.pending == nil {
		p.pending = make(chan string, 1)
		go func(answer chan<- string) {
			line, _ := p.input.ReadString('\n')
			answer <- strings.TrimSpace(line)
		}(p.pending)
	}
	select {
	case line := <-p.pending:
		p.pending = nil
		return line, nil
	case <-ctx.Done():
		fmt.Fprintln(os.Stderr)
		return "", context.Cause(ctx)
	}
}

func (p *prompter) confirm(ctx context.Context, question string) (bool, error) {
	answer, err := p.ask(ctx, question+" [y/N]")
	return strings.EqualFold(answer, "y") || strings.EqualFold(answer, "yes"), err
}
