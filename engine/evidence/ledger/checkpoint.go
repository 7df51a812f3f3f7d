package ledger

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/mod/sumdb/note"

	"github.com/sentinel/sentinel/engine/evidence/chain"
	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
	"github.com/sentinel/sentinel/engine/internal/textfile"
	"github.com/sentinel/sentinel/engine/state"
	"github.com/sentinel/sentinel/internal/hint"
)

// Checkpoint is a signed head of the ledger. Kept out of the reach of whoever can write to the ledger,
// it shows whether the entries up to that head were later rebuilt or cut.
type Checkpoint struct {
	chain.Head
	Key string // the public key that signed it
}

const signerName = "sentinel"

func (l *Ledger) keyPath() string { return filepath.Join(l.store.Dir, "checkpoint.key") }

// readKeys returns the private and the public key of checkpoints, or fs.ErrNotExist if there are none yet.
func (l *Ledger) readKeys() (note.Signer, string, error) {
	text, err := os.ReadFile(l.keyPath())
	if err != nil {
		return nil, "", err
	}
	private, public, _ := strings.Cut(strings.TrimSpace(string(text)), "\n")
	signer, err := note.NewSigner(private)
	if err != nil {
		return nil, "", fmt.Errorf("%s: %w", l.keyPath(), err)
	}
	return signer, public, nil
}

// Key returns the public key of this ledger's checkpoints, or "" if it has made none.
func (l *Ledger) Key() string {
	_, public, _ := l.readKeys() // a checkpoint is then held to no key, and still to the chain
	return public
}

// ensureKeys generates the keys unless they exist.
func (l *Ledger) ensureKeys() error {
	unlock, err := state.Lock(l.keyPath())
	if err != nil {
		return err
	}
	defer unlock()
	if _, err := os.Stat(l.keyPath()); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	private, public, err := note.GenerateKey(rand.Reader, signerName)
	if err != nil {
		return err
	}
	return state.WriteFile(l.keyPath(), []byte(private+"\n"+public+"\n"))
}

// ErrEmpty reports a ledger with no entry.
var ErrEmpty = hint.New("the ledger is empty", `it fills as you run "sentinel approve", "verify" and "proxy"`)

// Checkpoint verifies the ledger, and returns its head as a signed note.
func (l *Ledger) Checkpoint(ctx context.Context) ([]byte, error) {
	head, err := chain.Walk(chain.Head{}, l.store.LinesAfter(ctx, 0), func(chain.Entry) error { return nil })
	if err != nil {
		return nil, err
	}
	if head.Seq == 0 {
		return nil, ErrEmpty
	}
	if err := l.ensureKeys(); err != nil {
		return nil, err
	}
	signer, public, err := l.readKeys()
	if err != nil {
		return nil, err
	}
	now := time.Now().UTC().Format(time.RFC3339)
	text := fmt.Sprintf("%s\n%d\n%s\n%s\n%s\n", chain.Format, head.Seq, head.Hash, now, public)
	return note.Sign(&note.Note{Text: text}, signer)
}

// checkpointPattern captures the number, hash, time, public key and signature of a checkpoint. It takes any white
// space between them, since a checkpoint may have been through a mail program or a chat.
var checkpointPattern = lazyregexp.New(
	chain.Format + `\s+([1-9]\d*)\s+([0-9a-f]{64})\s+(\S+)\s+(\S+)\s+— (\S+ \S+)`)

// ReadCheckpoints reads all the checkpoints in a file, and verifies their signatures.
// If key is not empty, it must be the public key that signed them.
func ReadCheckpoints(path, key string) ([]Checkpoint, error) {
	content, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	text := string(content)
	var all []Checkpoint
	for _, match := range checkpointPattern.FindAllStringSubmatch(text, -1) {
		c, err := parseCheckpoint(match)
		if err != nil {
			return nil, &Broken{Seq: c.Seq, Cause: "the checkpoint does not match its signature"}
		}
		if key != "" && key != c.Key {
			return nil, &Broken{Seq: c.Seq, Cause: "the checkpoint was signed by another key, " + c.Key}
		}
		all = append(all, c)
	}
	// A checkpoint whose first or last line is damaged must not pass for a remark between the others.
	firstLines := strings.Count(text, chain.Format)
	lastLines := strings.Count(text, "— "+signerName+" ")
	if len(all) == 0 || len(all) != firstLines || len(all) != lastLines {
		return nil, fmt.Errorf("%s is not a checkpoint, or a list of them", path)
	}
	return all, nil
}

// parseCheckpoint returns the checkpoint in a match of checkpointPattern, with an error if its own key did not sign it.
func parseCheckpoint(match []string) (Checkpoint, error) {
	signed, signature := match[1:5], match[5]
	c := Checkpoint{Key: match[4]}
	c.Seq, _ = strconv.ParseUint(match[1], 10, 64) // the signature covers the number and the hash
	_ = c.Hash.UnmarshalText([]byte(match[2]))
	verifier, err := note.NewVerifier(c.Key)
	if err != nil {
		return c, err
	}
	original := fmt.Appendf(nil, "%s\n%s\n\n— %s\n", chain.Format, strings.Join(signed, "\n"), signature)
	_, err = note.Open(original, note.VerifierList(verifier))
	return c, err
}
