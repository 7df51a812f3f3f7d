package evidence

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"io"

	"github.com/sentinel/sentinel/engine/internal/database"
)

// bbolt believes its pages. A cycle among them overflows the stack and a wild
// length exhausts memory, and no recover catches either. So they are checked first.

const (
	pageHeader, elementSize, bucketHeader = 16, 16, 16

	branchPage, leafPage, freelistPage = 0x01, 0x02, 0x10
)

var native = binary.NativeEndian

// page is the start of one, as far as its table of elements.
type page struct {
	*io.SectionReader
	kind  uint16
	count int
}

// pages is a database file that no process is writing.
type pages struct {
	file  io.ReaderAt
	size  int64  // of a page
	count uint64 // that are in use or free
	// whole is false to check only the end of the entries, which is all that an append touches.
	whole bool
	seen  map[uint64]bool
}

// errCommitLost reports a database that bbolt reads as of the commit before, and without a word.
var errCommitLost = errors.New("one of the database's two headers is damaged, so its last entries may be lost")

// checkPages returns ErrDamaged, or else errCommitLost.
func checkPages(file io.ReaderAt, fileSize, pageSize int64, whole bool) error {
	var newest []byte
	var lost error
	for i := range int64(2) {
		meta, sum := make([]byte, 64), fnv.New64a()
		_, err := file.ReadAt(meta, i*pageSize+pageHeader)
		if sum.Write(meta[:56]); err != nil || sum.Sum64() != native.Uint64(meta[56:]) {
			lost = errCommitLost
		} else if newest == nil || native.Uint64(meta[48:]) > native.Uint64(newest[48:]) {
			newest = meta
		}
	}
	if newest == nil || pageSize < 1<<10 {
		return database.ErrDamaged
	}
	ps := pages{file: file, size: pageSize, count: native.Uint64(newest[40:]), whole: whole, seen: map[uint64]bool{}}
	if ps.count > uint64(fileSize/pageSize) { //nolint:gosec // neither is negative
		return fmt.Errorf("%w: its end is missing", database.ErrDamaged)
	}
	if !ps.tree(native.Uint64(newest[16:]), nil, 0) || !ps.freelist(native.Uint64(newest[32:])) {
		return fmt.Errorf("%w: its pages do not fit together", database.ErrDamaged)
	}
	return lost
}

func readPage(r *io.SectionReader) (p page, id uint64, overflow uint32, ok bool) {
	var h [pageHeader]byte
	_, err := r.ReadAt(h[:], 0)
	return page{r, native.Uint16(h[8:]), int(native.Uint16(h[10:]))}, native.Uint64(h[:]), native.Uint32(h[12:]), err == nil
}

// claim reports whether a page exists, and has no other use.
func (ps pages) claim(id uint64) bool {
	free := id >= 2 && id < ps.count && !ps.seen[id]
	ps.seen[id] = true
	return free
}

func (ps pages) open(id uint64) (page, bool) {
	start := int64(id) * ps.size //nolint:gosec // claim holds it to the file
	p, ownID, overflow, ok := readPage(io.NewSectionReader(ps.file, start, pageHeader))
	for i := uint64(0); ok && i <= uint64(overflow); i++ {
		ok = ps.claim(id + i)
	}
	p.SectionReader = io.NewSectionReader(ps.file, start, (int64(overflow)+1)*ps.size)
	return p, ok && ownID == id
}

func (p page) bytes(start, n int64) ([]byte, bool) {
	if n < 0 || n > p.Size()-start {
		return nil, false
	}
	b := make([]byte, n)
	_, err := p.ReadAt(b, start)
	return b, err == nil || n == 0
}

// tree checks the pages of a bucket, or of the list of buckets if that is nil.
func (ps pages) tree(id uint64, bucket []byte, depth int) bool {
	const deepest = 32
	p, ok := ps.open(id)
	return ok && depth < deepest && (p.count > 0 || depth == 0 && p.kind == leafPage) && ps.elements(p, bucket, depth)
}

func (ps pages) elements(p page, bucket []byte, depth int) bool {
	table, ok := p.bytes(pageHeader, int64(p.count)*elementSize)
	ok = ok && (p.kind == branchPage || p.kind == leafPage)
	for i := 0; ok && i < p.count; i++ {
		e, at := table[i*elementSize:], int64(pageHeader+i*elementSize)
		word := func(n int) int64 { return int64(native.Uint32(e[4*n:])) }
		if p.kind == branchPage {
			skipped := !ps.whole && i < p.count-1 && string(bucket) == string(entriesBucket)
			ok = at+word(0)+word(1) <= p.Size() && (skipped || ps.tree(native.Uint64(e[8:]), bucket, depth+1))
			continue
		}
		key, value := at+word(1), at+word(1)+word(2)
		if ok = value+word(3) <= p.Size(); ok && bucket == nil {
			name, _ := p.bytes(key, word(2))
			ok = ps.bucket(name, page{SectionReader: io.NewSectionReader(p, value, word(3))})
		}
	}
	return ok
}

func (ps pages) bucket(name []byte, value page) bool {
	header, ok := value.bytes(0, bucketHeader)
	if !ok {
		return false
	}
	if root := native.Uint64(header); root != 0 {
		return ps.tree(root, name, 0)
	}
	inline, _, _, ok := readPage(io.NewSectionReader(value, bucketHeader, value.Size()-bucketHeader))
	return ok && inline.kind == leafPage && ps.elements(inline, name, 0)
}

// freelist is checked last, so that it cannot give away a page that holds evidence.
func (ps pages) freelist(id uint64) bool {
	const idSize, countFollows = 8, 0xFFFF
	p, ok := ps.open(id)
	start, count := int64(pageHeader), int64(p.count)
	if first, fits := p.bytes(start, idSize); fits && count == countFollows {
		start, count = start+idSize, int64(min(native.Uint64(first), ps.count)) //nolint:gosec // no more than the file has
	}
	if !ok || p.kind != freelistPage {
		return false
	}
	ids, ok := p.bytes(start, count*idSize)
	for ; ok && len(ids) > 0; ids = ids[idSize:] {
		ok = ps.claim(native.Uint64(ids))
	}
	return ok
}
