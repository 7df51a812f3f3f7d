package evidence

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/sentinel/sentinel/engine/internal/scratch"
	"github.com/sentinel/sentinel/internal/hint"
)

// RestoredNotice is the text of the span that records a restored journal.
const RestoredNotice = "this run's journal was deleted or replaced, and has been restored with all its spans"

// OnRestore says where the id comes from for the notice that the journal was restored, and whom to tell of that.
// Call it before the journal is used. Neither function may use the journal.
func (j *Journal) OnRestore(nextID func() SpanID, tell func()) {
	j.nextID, j.onRestore = nextID, tell
}

// checkInPlace makes sure that the journal's path still leads to the file that is being written, at the cost of one
// stat. If the file was deleted, moved or replaced, the open descriptor still has its content, and it is put back.
func (j *Journal) checkInPlace() error {
	info, err := os.Stat(j.path)
	if err != nil || !os.SameFile(info, j.identity) {
		if err := j.restore(); err != nil {
			return fmt.Errorf("the journal %s is gone, and cannot be restored: %w", j.path, err)
		}
	} else if info.Size() != j.size {
		return hint.New(fmt.Sprintf("another program has written to the journal %s", j.path),
			"restart the proxy to begin a new journal")
	}
	if j.owesNotice {
		if err := j.write(&Span{ID: j.nextID(), Kind: NoticeSpan, Text: RestoredNotice}); err != nil {
			return err
		}
		j.owesNotice = false
	}
	return nil
}

func (j *Journal) restore() error {
	if err := j.holdLiveLock(); err != nil {
		return err
	}
	dir, err := scratch.New(j.store.runsDir())
	if err != nil {
		return err
	}
	defer dir.Remove() //nolint:errcheck // what stays is swept later
	draft := filepath.Join(dir.Path, "journal")
	file, identity, err := createJournalFile(draft)
	if err != nil {
		return err
	}
	_, err = io.CopyN(file, io.NewSectionReader(j.file, 0, j.size), j.size)
	if err == nil {
		err = file.Sync()
	}
	if err == nil {
		err = os.Rename(draft, j.path)
	}
	if err != nil {
		return errors.Join(err, file.Close())
	}
	j.file.Close()
	j.file, j.identity = file, identity
	j.owesNotice = true
	j.onRestore()
	return nil
}

func createJournalFile(path string) (*os.File, os.FileInfo, error) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_RDWR, 0o600)
	if err != nil {
		return nil, nil, err
	}
	identity, err := file.Stat()
	if err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	return file, identity, nil
}
