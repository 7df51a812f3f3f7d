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
)

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

func colour(f *os.File) bool {
	return isTerminal(f) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}

// progress returns what shows the servers being waited for, or nil off a terminal.
func progress() func(total int, waiting []string) {
	if !isTerminal(os.Stderr) {
		return nil
	}
	var bar *progressbar.ProgressBar
	return func(total int, waiting []string) {
		if bar == nil {
			bar = progressbar.NewOptions(total, progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetWidth(10),
				progressbar.OptionShowCount(), progressbar.OptionSetPredictTime(false), progressbar.OptionSetElapsedTime(false),
				progressbar.OptionClearOnFinish(), progressbar.OptionSetRenderBlankState(true))
		}
		if len(waiting) > 0 {
			bar.Describe(fmt.Sprintf("probing %.40s", terminal.Escape(strings.Join(waiting, ", "))))
		}
		_ = bar.Set(total - len(waiting)) // progress that cannot be drawn is no reason to stop
	}
}

// questioner asks the person at the terminal.
type questioner struct {
	input *bufio.Reader
	// line outlasts a question that is withdrawn, whose read would swallow the next answer.
	line chan string
}

var keyboard = &questioner{input: bufio.NewReader(os.Stdin)}

// ask returns one line. The end of input is an empty answer, and Ctrl-C an error.
func (q *questioner) ask(ctx context.Context, question string) (string, error) {
	fmt.Fprint(os.Stderr, question, " ")
	if q.line == nil {
		q.line = make(chan string, 1)
		go func(answer chan<- string) {
			line, _ := q.input.ReadString('\n')
			answer <- strings.TrimSpace(line)
		}(q.line)
	}
	select {
	case line := <-q.line:
		q.line = nil
		return line, nil
	case <-ctx.Done():
		fmt.Fprintln(os.Stderr)
		return "", context.Cause(ctx)
	}
}

func (q *questioner) confirm(ctx context.Context, question string) (bool, error) {
	answer, err := q.ask(ctx, question+" [y/N]")
	return strings.EqualFold(answer, "y") || strings.EqualFold(answer, "yes"), err
}
