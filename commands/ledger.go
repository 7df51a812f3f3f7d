package commands

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/sentinel/sentinel/engine/evidence/ledger"
	"github.com/sentinel/sentinel/engine/evidence/render"
	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/report"
)

func ledgerCommand() command {
	return command{
		name:    "ledger",
		summary: "verify, export and checkpoint the evidence",
		subcommands: []command{{
			name:     "verify",
			summary:  "check the ledger and the journals of runs, or an exported file",
			operands: "[FILE]",
			details:  "Exits 1 and names the first entry that is not as it was recorded.",
			flags: []cli.Flag{
				&cli.StringFlag{Name: "checkpoint", Usage: "also hold the chain to the checkpoints in `FILE`"},
				&cli.StringFlag{Name: "key", Usage: "require that this public `KEY` signed them", DefaultText: "this ledger's own"},
				formatFlag("text or json"),
			},
			run: withLedger(verifyLedger),
		}, {
			name: "export", summary: "print the ledger as JSON Lines", run: withLedger(exportLedger),
		}, {
			name: "checkpoint", summary: "print a signed head, to keep elsewhere", run: withLedger(printCheckpoint),
		}},
	}
}

func withLedger(run func(*invocation, *ledger.Ledger) error) func(*invocation) error {
	return func(in *invocation) error {
		l, err := ledger.Open(in.state)
		if err == nil {
			err = run(in, l)
		}
		return ofEvidence(err)
	}
}

// ofEvidence makes broken evidence exit 1, whichever command comes upon it.
func ofEvidence(err error) error {
	if errors.As(err, new(*ledger.Broken)) {
		printError(err)
		return Status(finding.Failed)
	}
	return err
}

func verifyLedger(in *invocation, l *ledger.Ledger) error {
	asJSON, err := in.wantsJSON()
	files, key := in.names(), strings.TrimSpace(in.String("key"))
	switch {
	case err != nil:
		return err
	case len(files) > 1:
		return in.usage("ledger verify takes one file")
	case in.IsSet("key") && (key == "" || !in.IsSet("checkpoint")):
		return in.usage("--key needs a key, and --checkpoint")
	case len(files) == 0:
		key = cmp.Or(key, l.Key())
	}
	var checkpoints []ledger.Checkpoint
	if in.IsSet("checkpoint") {
		checkpoints, err = ledger.ReadCheckpoints(in.String("checkpoint"), key)
	}
	var v *ledger.Verification
	if forged, ok := errors.AsType[*ledger.Broken](err); ok {
		v, err = &ledger.Verification{Broken: []*ledger.Broken{forged}}, nil
	} else if err == nil {
		v, err = in.verifyEvidence(l, files, checkpoints)
	}
	switch {
	case err != nil:
	case asJSON:
		err = report.WriteJSON(os.Stdout, v)
	default:
		_, err = fmt.Print(render.Verification(v, checkpoints))
	}
	switch {
	case err != nil:
		return err
	case len(v.Broken) > 0:
		return Status(finding.Failed)
	case len(v.Incomplete) > 0:
		return Status(finding.Unchecked)
	default:
		return nil
	}
}

func (in *invocation) verifyEvidence(
	l *ledger.Ledger, files []string, checkpoints []ledger.Checkpoint,
) (*ledger.Verification, error) {
	if len(files) == 0 {
		return l.Verify(in.Context.Context, checkpoints...)
	}
	var v *ledger.Verification
	// A read from a pipe or a terminal cannot be cancelled.
	err := in.untilInterrupted(func() (err error) {
		v, err = verifyExport(files[0], checkpoints)
		return err
	})
	if err != nil {
		return nil, err
	}
	return v, nil
}

func verifyExport(path string, checkpoints []ledger.Checkpoint) (*ledger.Verification, error) {
	if path == "-" {
		return ledger.VerifyExport(os.Stdin, checkpoints...)
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return ledger.VerifyExport(f, checkpoints...)
}

func exportLedger(in *invocation, l *ledger.Ledger) error {
	out := bufio.NewWriter(os.Stdout)
	n, err := l.Export(in.Context.Context, out)
	if n == 0 && err == nil {
		return ledger.ErrEmpty
	}
	return errors.Join(err, out.Flush())
}

func printCheckpoint(in *invocation, l *ledger.Ledger) error {
	text, err := l.Checkpoint(in.Context.Context)
	if err == nil {
		_, err = os.Stdout.Write(text)
	}
	return err
}
