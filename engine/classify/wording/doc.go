// Package wording finds text that tries to turn a model against its user.
//
// There are two entry points. [Reader.Read] scans every key and string of a
// definition, and [ReadResult] scans a few sentences that a tool returned.
//
// # How a definition is read
//
//  1. Disguises are undone, and reported: invisible characters (hidden.go),
//     markup (markup.go), encodings (encoding.go) and padding (padding.go).
//  2. The text is split into sentences (split.go) and tokens (token.go). The
//     lexicon gives each token its concepts (lexicon.go), so that one rule
//     reads many phrasings and languages. grammar.go holds the questions that
//     rules ask of a sentence.
//  3. The rules that one sentence can settle are run. rules.go lists them, and
//     each family has a file: override.go, steering.go, exfiltration.go,
//     concealment.go, consent.go and command.go.
//  4. Everything else is scored. A directive is one or two sentences
//     (directive.go). Its signs are facts about its structure (signs.go and
//     othertool.go), and its cues are small lexical features (cues.go). A
//     linear model gives both their points (points.go), and [EnoughPoints]
//     make a hit, which explain.go puts into words.
//
// The subject is the item that the text describes. Its name and opening
// sentence excuse what they announce: a mail tool may speak of sending.
//
// The model in points.txt is written by the program in ./fit. It refers to
// signs, cues and concepts by name, so fit it again after changing any of them.
package wording
