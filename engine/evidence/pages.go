package evidence

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"io"

	"github.com/sentinel/sentinel/engine/internal/database"
)

// This file checks the structure of the ledger's database before bbolt follows it.
//
// bbolt trusts its pages. A cycle among them overflows the stack, and a wild length exhausts memory; both end the
// process, and no recover catches either. bbolt's own Tx.Check does not help: it recurses through the same pages
// with no limit on depth, allocates the list of free pages at the length that the file states, and runs in a
// goroutine of its own, where a fault on a truncated file is fatal. Nor does bbolt say when it has fallen back to
// the commit before the last, which would let a shortened ledger verify.
//
// So the layout of bbolt's file format, version 2, is repeated here. bbolt refuses a file of any other version.

// Sizes in bytes.
const (
	pageHeaderSize   = 16 // id (8), flags (2), count of elements (2), count of overflow pages (4)
	elementSize      = 16
	bucketHeaderSize = 16 // root page (8), sequence (8)
	pageIDSize       = 8
	metaSize         = 64
	minPageSize      = 1 << 10
)

// The flags of a page.
const (
	branchPage   = 0x01
	leafPage     = 0x02
	freelistPage = 0x10
)

// metaPages is the number of headers at the start of the file. Commits write them in turn.
const metaPages = 2

// native is the byte order of the file, which bbolt maps into memory as it is.
var native = binary.NativeEndian

// checkScope says how much of the entries' bucket is checked. The other buckets are always checked whole.
type checkScope int

const (
	checkAll checkScope = iota
	checkEnd            // only the path to the last entry, which is all that an append touches
)

// errCommitLost reports a database that bbolt silently reads as of the commit before the last.
var errCommitLost = errors.New("one of the database's two headers is damaged, so its last entries may be lost")

// checkPages checks a database that no process is writing. It returns [database.ErrDamaged], errCommitLost or nil.
func checkPages(file io.ReaderAt, fileSize, pageSize int64, scope checkScope) error {
	var newest meta
	valid := 0
	for i := range int64(metaPages) {
		m, ok := readMeta(file, i*pageSize)
		if !ok {
			continue
		}
		if valid == 0 || m.transaction > newest.transaction {
			newest = m
		}
		valid++
	}
	if valid == 0 || pageSize < minPageSize {
		return database.ErrDamaged
	}
	if newest.pageCount > uint64(fileSize/pageSize) { //nolint:gosec // neither is negative
		return fmt.Errorf("%w: its end is missing", database.ErrDamaged)
	}
	c := pageChecker{file: file, pageSize: pageSize, pageCount: newest.pageCount, scope: scope, used: map[uint64]bool{}}
	// The free list comes last, so that it cannot offer a page that holds evidence.
	if !c.checkTree(newest.root, nil, 0) || !c.checkFreelist(newest.freelist) {
		return fmt.Errorf("%w: its pages do not fit together", database.ErrDamaged)
	}
	if valid < metaPages {
		return errCommitLost
	}
	return nil
}

// meta is one of the file's headers.
type meta struct {
	root        uint64 // the page of the bucket that lists the buckets
	freelist    uint64 // the page that lists the free pages
	pageCount   uint64
	transaction uint64
}

// readMeta reads the header in the page at offset, and reports whether its checksum is right.
func readMeta(file io.ReaderAt, offset int64) (meta, bool) {
	var b [metaSize]byte
	if _, err := file.ReadAt(b[:], offset+pageHeaderSize); err != nil {
		return meta{}, false
	}
	sum := fnv.New64a()
	sum.Write(b[:56])
	return meta{
		root:        native.Uint64(b[16:]),
		freelist:    native.Uint64(b[32:]),
		pageCount:   native.Uint64(b[40:]),
		transaction: native.Uint64(b[48:]),
	}, sum.Sum64() == native.Uint64(b[56:])
}

// page is the header of a page, with a reader of the whole page.
type page struct {
	content  *io.SectionReader
	id       uint64
	flags    uint16
	count    int64  // of elements
	overflow uint32 // how many more pages it takes up
}

func readPage(content *io.SectionReader) (page, bool) {
	header, ok := readBytes(content, 0, pageHeaderSize)
	if !ok {
		return page{}, false
	}
	return page{
		content:  content,
		id:       native.Uint64(header),
		flags:    native.Uint16(header[8:]),
		count:    int64(native.Uint16(header[10:])),
		overflow: native.Uint32(header[12:]),
	}, true
}

// readBytes allocates only if r has the n bytes at offset.
func readBytes(r *io.SectionReader, offset, n int64) ([]byte, bool) {
	if n < 0 || n > r.Size()-offset {
		return nil, false
	}
	b := make([]byte, n)
	_, err := r.ReadAt(b, offset)
	return b, err == nil || n == 0
}

// pageChecker walks the pages of a database. Each of its checks reports whether the pages are sound.
type pageChecker struct {
	file      io.ReaderAt
	pageSize  int64
	pageCount uint64
	scope     checkScope
	used      map[uint64]bool // the pages met so far: a cycle meets one twice
}

// claim marks pages as used, and reports whether they all exist and had no other use.
func (c pageChecker) claim(first, n uint64) bool {
	for i := range n {
		id := first + i
		if id < metaPages || id >= c.pageCount || c.used[id] {
			return false
		}
		c.used[id] = true
	}
	return true
}

// open reads the header of a page, and claims the page with its overflow.
func (c pageChecker) open(id uint64) (page, bool) {
	offset := int64(id) * c.pageSize //nolint:gosec // claim refuses an id beyond the file
	p, ok := readPage(io.NewSectionReader(c.file, offset, pageHeaderSize))
	if !ok || p.id != id {
		return page{}, false
	}
	p.content = io.NewSectionReader(c.file, offset, (int64(p.overflow)+1)*c.pageSize)
	return p, c.claim(id, uint64(p.overflow)+1)
}

// checkTree checks a page of a bucket, and the pages below it. A nil bucket is the one that lists the buckets.
func (c pageChecker) checkTree(id uint64, bucket []byte, depth int) bool {
	const maxDepth = 32
	p, ok := c.open(id)
	if !ok || depth >= maxDepth {
		return false
	}
	switch p.flags {
	case branchPage:
		return p.count > 0 && c.checkBranch(p, bucket, depth)
	case leafPage:
		// Only the root of an empty bucket has no elements.
		return (p.count > 0 || depth == 0) && c.checkLeaf(p, bucket)
	default:
		return false
	}
}

// checkBranch checks the elements of a branch, each of which is: offset of the key (4), its size (4), child page (8).
func (c pageChecker) checkBranch(p page, bucket []byte, depth int) bool {
	table, ok := readBytes(p.content, pageHeaderSize, p.count*elementSize)
	if !ok {
		return false
	}
	onlyLastChild := c.scope == checkEnd && bytes.Equal(bucket, entriesBucket)
	for i := range p.count {
		element := table[i*elementSize:]
		keyStart := pageHeaderSize + i*elementSize + uint32At(element, 0)
		if keyStart+uint32At(element, 4) > p.content.Size() {
			return false
		}
		if onlyLastChild && i < p.count-1 {
			continue
		}
		if !c.checkTree(native.Uint64(element[8:]), bucket, depth+1) {
			return false
		}
	}
	return true
}

// checkLeaf checks the elements of a leaf, each of which is: flags (4), offset of the key (4), its size (4), size of
// the value (4). The value follows the key.
func (c pageChecker) checkLeaf(p page, bucket []byte) bool {
	table, ok := readBytes(p.content, pageHeaderSize, p.count*elementSize)
	if !ok {
		return false
	}
	for i := range p.count {
		element := table[i*elementSize:]
		keyStart := pageHeaderSize + i*elementSize + uint32At(element, 4)
		keySize, valueSize := uint32At(element, 8), uint32At(element, 12)
		if keyStart+keySize+valueSize > p.content.Size() {
			return false
		}
		if bucket != nil {
			continue
		}
		name, _ := readBytes(p.content, keyStart, keySize) // it is within the page
		if !c.checkBucket(name, io.NewSectionReader(p.content, keyStart+keySize, valueSize)) {
			return false
		}
	}
	return true
}

func uint32At(b []byte, offset int) int64 { return int64(native.Uint32(b[offset:])) }

// checkBucket checks the bucket that a value describes. A small bucket has no root page, and its one leaf is inline.
func (c pageChecker) checkBucket(name []byte, value *io.SectionReader) bool {
	header, ok := readBytes(value, 0, bucketHeaderSize)
	if !ok {
		return false
	}
	if root := native.Uint64(header); root != 0 {
		return c.checkTree(root, name, 0)
	}
	inline, ok := readPage(io.NewSectionReader(value, bucketHeaderSize, value.Size()-bucketHeaderSize))
	return ok && inline.flags == leafPage && c.checkLeaf(inline, name)
}

// checkFreelist checks that the list of free pages has only pages that exist and are not in use.
func (c pageChecker) checkFreelist(id uint64) bool {
	const countFollows = 0xFFFF // the real count is too large for the header, and is in place of the first id
	p, ok := c.open(id)
	if !ok || p.flags != freelistPage {
		return false
	}
	offset, count := int64(pageHeaderSize), p.count
	if count == countFollows {
		first, ok := readBytes(p.content, offset, pageIDSize)
		if !ok {
			return false
		}
		offset += pageIDSize
		count = int64(min(native.Uint64(first), c.pageCount)) //nolint:gosec // no more than the file has
	}
	ids, ok := readBytes(p.content, offset, count*pageIDSize)
	if !ok {
		return false
	}
	for i := range count {
		if !c.claim(native.Uint64(ids[i*pageIDSize:]), 1) {
			return false
		}
	}
	return true
}
