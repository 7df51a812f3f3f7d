package ledger

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"golang.org/x/mod/sumdb/note"

	"github.com/sentinel/sentinel/engine/evidence/chain"
	"github.com/sentinel/sentinel/engine/internal/textfile"
	"github.com/sentinel/sentinel/engine/state"
	"github.com/sentinel/sentinel/internal/hint"
)

// Checkpoint is a head that was signed, and kept where whoever can write to the ledger cannot.
type Checkpoint struct {
	chain.Head
	Key string // that signed it
}

const signerName = "sentinel"

func (l *Ledger) keyPath() string { return filepath.Join(l.store.Dir, "checkpoint.key") }

// keys returns the key that signs and the one that verifies, or fs.ErrNotExist.
func (l *Ledger) keys() (note.Signer, string, error) {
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
	_, public, _ := l.keys() // a checkpoint is then held to no key, and still to the chain
	return public
}

func (l *Ledger) makeKeys() error {
	end, err := state.Lock(l.keyPath())
	if err != nil {
		return err
	}
	defer end()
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

// Checkpoint returns the head as a signed note, if the chain is sound.
func (l *Ledger) Checkpoint(ctx context.Context) ([]byte, error) {
	head, err := chain.Walk(chain.Head{}, l.store.LinesAfter(ctx, 0), func(chain.Entry) error { return nil })
	if err != nil {
		return nil, err
	}
	if head.Seq == 0 {
		return nil, ErrEmpty
	}
	if err := l.makeKeys(); err != nil {
		return nil, err
	}
	signer, public, err := l.keys()
	if err != nil {
		return nil, err
	}
	text := fmt.Sprintf("%s\n%d\n%s\n%s\n%s\n", chain.Format, head.Seq, head.Hash, time.Now().UTC().Format(time.RFC3339), public)
	return note.Sign(&note.Note{Text: text}, signer)
}

var checkpointText = regexp.MustCompile(chain.Format + `\s+([1-9]\d*)\s+([0-9a-f]{64})\s+(\S+)\s+(\S+)\s+— (\S+ \S+)`)

// ReadCheckpoints reads all in a file, and checks their signatures. If key is
// not empty, it must be the one that made them.
func ReadCheckpoints(path, key string) (all []Checkpoint, _ error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	for _, m := range checkpointText.FindAllStringSubmatch(string(text), -1) {
		c := Checkpoint{Key: m[4]}
		c.Seq, _ = strconv.ParseUint(m[1], 10, 64) // the signature covers both
		_ = c.Hash.UnmarshalText([]byte(m[2]))
		verifier, err := note.NewVerifier(c.Key)
		if err == nil {
			_, err = note.Open(fmt.Appendf(nil, "%s\n%s\n\n— %s\n", chain.Format, strings.Join(m[1:5], "\n"), m[5]), note.VerifierList(verifier))
		}
		switch {
		case err != nil:
			return nil, &Broken{Seq: c.Seq, Cause: "the checkpoint does not match its signature"}
		case key != "" && key != c.Key:
			return nil, &Broken{Seq: c.Seq, Cause: "the checkpoint was signed by another key, " + c.Key}
		}
		all = append(all, c)
	}
	// One whose first or last line is damaged must not pass for a remark between the others.
	if len(all) == 0 || len(all) != strings.Count(string(text), chain.Format) || len(all) != strings.Count(string(text), "— "+signerName+" ") {
		return nil, fmt.Errorf("%s is not a checkpoint, or a list of them", path)
	}
	return all, nil
}
