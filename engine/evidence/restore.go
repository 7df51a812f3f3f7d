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

// RestoredNotice is the text of the span that a journal adds to itself after it has restored its file.
const RestoredNotice = "this run's journal was deleted or replaced, and has been restored with all its spans"

// OnRestore sets two functions that the journal calls when it has restored its file: nextID for the id of the
// [RestoredNotice], and notify to tell a person. Call it before the journal is used. Neither function may use the
// journal.
func (j *Journal) OnRestore(nextID func() SpanID, notify func()) {
	j.nextID = nextID
	j.onRestore = notify
}

// ensureInPlace makes sure that the journal's path still leads to the file that is being written, at the cost of one
// stat. If the file was deleted, moved or replaced, the open descriptor still has the content, which is put back.
// The caller holds j.mu.
func (j *Journal) ensureInPlace() error {
	info, err := os.Stat(j.path)
	if err != nil || !os.SameFile(info, j.fileInfo) {
		if err := j.restore(); err != nil {
			return fmt.Errorf("the journal %s is gone, and cannot be restored: %w", j.path, err)
		}
	} else if info.Size() != j.size {
		return hint.New(fmt.Sprintf("another program has written to the journal %s", j.path),
			"restart the proxy to begin a new journal")
	}
	if j.owesNotice {
		if err := j.write(Span{ID: j.nextID(), Kind: NoticeSpan, Text: RestoredNotice}); err != nil {
			return err
		}
		j.owesNotice = false
	}
	return nil
}

// restore atomically puts a copy of the open file at the journal's path, and goes on with the copy.
func (j *Journal) restore() error {
	if err := j.holdLiveLock(); err != nil {
		return err
	}
	dir, err := scratch.New(j.store.runsDir())
	if err != nil {
		return err
	}
	defer dir.Remove() //nolint:errcheck // what stays is swept later
	file, info, err := createJournalFile(filepath.Join(dir.Path, "journal"))
	if err != nil {
		return err
	}
	if err := j.copyIntoPlace(file); err != nil {
		return errors.Join(err, file.Close())
	}
	j.file.Close()
	j.file, j.fileInfo = file, info
	j.owesNotice = true
	j.onRestore()
	return nil
}

func (j *Journal) copyIntoPlace(temporary *os.File) error {
	if _, err := io.CopyN(temporary, io.NewSectionReader(j.file, 0, j.size), j.size); err != nil {
		return err
	}
	if err := temporary.Sync(); err != nil {
		return err
	}
	return os.Rename(temporary.Name(), j.path)
}

func createJournalFile(path string) (*os.File, os.FileInfo, error) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_RDWR, 0o600)
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	return file, info, nil
}
