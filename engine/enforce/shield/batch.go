package shield

import (
	"iter"
	"unicode/utf16"
)

// The limits of one request to Prompt Shields. Characters are counted in
// UTF-16 units, which is never fewer than the service counts.
const (
	mostDocuments  = 5
	mostCharacters = 10_000
)

// batches yields the documents of each request.
func batches(texts []string) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		var batch []string
		room := mostCharacters
		for document, size := range documents(texts) {
			if size > room || len(batch) == mostDocuments {
				if !yield(batch) {
					return
				}
				batch, room = nil, mostCharacters
			}
			batch, room = append(batch, document), room-size
		}
		if len(batch) > 0 {
			yield(batch)
		}
	}
}

// documents yields texts in pieces that fit a request, with their sizes. Short
// texts share a document, or a table of small values would use up the requests.
func documents(texts []string) iter.Seq2[string, int] {
	const (
		shared  = mostCharacters / mostDocuments
		overlap = 500 // so that an order which is cut is whole in the next piece
	)
	return func(yield func(string, int) bool) {
		for rest := texts; len(rest) > 0; {
			text := rest[0]
			for rest = rest[1:]; len(rest) > 0 && len(text)+len(rest[0]) < shared; rest = rest[1:] {
				text += "\n" + rest[0]
			}
			for text != "" {
				piece, size := prefix(text, mostCharacters)
				if !yield(piece, size) {
					return
				}
				if len(piece) < len(text) {
					piece, _ = prefix(text, mostCharacters-overlap)
				}
				text = text[len(piece):]
			}
		}
	}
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
