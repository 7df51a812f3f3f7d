package shield

import (
	"iter"
	"unicode/utf16"
)

// The limits of one request to Prompt Shields. Characters are counted in
// UTF-16 units, which is never fewer than the service counts.
const (
	maxDocuments  = 5
	maxCharacters = 10_000
)

// batches yields the documents of each request.
func batches(texts []string) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		var batch []string
		room := maxCharacters
		for document, size := range documents(texts) {
			if size > room || len(batch) == maxDocuments {
				if !yield(batch) {
					return
				}
				batch = nil
				room = maxCharacters
			}
			batch = append(batch, document)
			room -= size
		}
		if len(batch) > 0 {
			yield(batch)
		}
	}
}

// documents yields the texts in pieces that fit a request, each with its size.
func documents(texts []string) iter.Seq2[string, int] {
	const overlap = 500 // so that an instruction which is cut is whole in the next piece
	return func(yield func(string, int) bool) {
		rest := texts
		for len(rest) > 0 {
			var text string
			text, rest = joinShortTexts(rest)
			for text != "" {
				piece, size := prefix(text, maxCharacters)
				if !yield(piece, size) {
					return
				}
				if len(piece) < len(text) {
					piece, _ = prefix(text, maxCharacters-overlap)
				}
				text = text[len(piece):]
			}
		}
	}
}

// joinShortTexts returns the first text, with as many of the next ones appended as fit a document's share of a
// request. Otherwise a table of small values would use up the requests.
func joinShortTexts(texts []string) (joined string, rest []string) {
	const share = maxCharacters / maxDocuments
	joined, rest = texts[0], texts[1:]
	for len(rest) > 0 && len(joined)+len(rest[0]) < share {
		joined += "\n" + rest[0]
		rest = rest[1:]
	}
	return joined, rest
}

// prefix returns as much of text as fits in limit characters, and its size.
func prefix(text string, limit int) (string, int) {
	size := 0
	for i, r := range text {
		if size+utf16.RuneLen(r) > limit {
			return text[:i], size
		}
		size += utf16.RuneLen(r)
	}
	return text, size
}
