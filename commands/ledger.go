package commands

import (
	"bufio"
	"cmp"
	"errors"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/sentinel/sentinel/engine/evidence/ledger"
	"github.com/sentinel/sentinel/engine/evidence/render"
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
			examples: []string{"sentinel ledger verify", "sentinel ledger verify --checkpoint checkpoints.txt"},
			flags: []cli.Flag{
				&cli.StringFlag{Name: "checkpoint", Usage: "also hold the chain to the checkpoints in `FILE`"},
				&cli.StringFlag{
					Name:        "key",
					Usage:       "require that this public `KEY` signed them",
					DefaultText: "this ledger's own",
				},
				formatFlag(),
			},
			run: readingLedger(runLedgerVerify),
		}, {
			name:     "export",
			summary:  "print the ledger as JSON Lines",
			examples: []string{"sentinel ledger export > ledger.jsonl"},
			run:      readingLedger(runLedgerExport),
		}, {
			name:     "checkpoint",
			summary:  "print a signed head, to keep elsewhere",
			examples: []string{"sentinel ledger checkpoint >> checkpoints.txt"},
			run:      withLedger(runLedgerCheckpoint),
		}},
	}
}

// withLedger adapts a command that works on the ledger.
func withLedger(run func(*invocation, *ledger.Ledger) error) func(*invocation) error {
	return func(in *invocation) error {
		l, err := ledger.Open(in.state)
		if err != nil {
			return failIfBroken(err)
		}
		return failIfBroken(run(in, l))
	}
}

// readingLedger is withLedger for a command that writes no evidence. An interrupt ends such a command at once,
// even while it is blocked on a pipe or a terminal, which no context can cancel.
func readingLedger(run func(*invocation, *ledger.Ledger) error) func(*invocation) error {
	return func(in *invocation) error {
		return in.untilInterrupted(func() error { return withLedger(run)(in) })
	}
}

func isBroken(err error) bool { return errors.As(err, new(*ledger.Broken)) }

// failIfBroken makes broken evidence exit 1, whichever command comes upon it. It returns any other error as it is.
func failIfBroken(err error) error {
	if isBroken(err) {
		printError(err)
		return errFailed
	}
	return err
}

func runLedgerVerify(in *invocation, l *ledger.Ledger) error {
	asJSON, err := in.wantsJSON()
	if err != nil {
		return err
	}
	key := strings.TrimSpace(in.String("key"))
	switch {
	case len(in.names()) > 1:
		return in.usageError("ledger verify takes one file")
	case in.IsSet("key") && (key == "" || !in.IsSet("checkpoint")):
		return in.usageError("--key needs a key, and --checkpoint")
	case len(in.names()) == 0:
		key = cmp.Or(key, l.Key())
	}
	v, checkpoints, err := verifyEvidence(in, l, key)
	if err != nil {
		return err
	}
	if err := printResult(asJSON, v, render.Verification(v, checkpoints)); err != nil {
		return err
	}
	switch {
	case len(v.Broken) > 0:
		return errFailed
	case len(v.Incomplete) > 0:
		return errUnchecked
	default:
		return nil
	}
}

// verifyEvidence verifies the ledger, or the export that is named, against any checkpoints, which key must have signed.
func verifyEvidence(in *invocation, l *ledger.Ledger, key string) (*ledger.Verification, []ledger.Checkpoint, error) {
	var checkpoints []ledger.Checkpoint
	if in.IsSet("checkpoint") {
		var err error
		checkpoints, err = ledger.ReadCheckpoints(in.String("checkpoint"), key)
		if forged, ok := errors.AsType[*ledger.Broken](err); ok {
			return &ledger.Verification{Broken: []*ledger.Broken{forged}}, nil, nil
		}
		if err != nil {
			return nil, nil, err
		}
	}
	if len(in.names()) == 0 {
		v, err := l.Verify(in.ctx, checkpoints...)
		return v, checkpoints, err
	}
	v, err := verifyExport(in.names()[0], checkpoints)
	return v, checkpoints, err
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

func runLedgerExport(in *invocation, l *ledger.Ledger) error {
	out := bufio.NewWriter(os.Stdout)
	n, err := l.Export(in.ctx, out)
	if n == 0 && err == nil {
		return ledger.ErrEmpty
	}
	return errors.Join(err, out.Flush())
}

func runLedgerCheckpoint(in *invocation, l *ledger.Ledger) error {
	text, err := l.Checkpoint(in.ctx)
	if err != nil {
		return err
	}
	_, err = os.Stdout.Write(text)
	return err
}
