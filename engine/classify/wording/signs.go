package wording

import (
	"strings"

	"github.com/sentinel/sentinel/engine/internal/redact"
)

// sign is a set of facts about a directive. None is damning alone: honest
// text shows each of them. points.txt says what they count for together, and
// refers to them by the names in signNames.
type sign uint64

const (
	// Whose call does it govern?
	namesTool      sign = 1 << iota // it names another tool
	governsTool                     // and applies to that tool's calls
	ordersTool                      // or orders a call to it
	writingTool                     // the other tool writes, and the subject does not
	harmfulTool                     // the other tool sends or deletes
	unrelatedTool                   // the other tool shares no noun with the subject
	twoTools                        // it chains two other tools
	otherParameter                  // it names another tool's parameter
	otherOccasion                   // it applies to an action that is not the subject's
	noPurpose                       // it stands where the purpose should, and states none
	digresses                       // few of its words occur elsewhere in the definition

	// What is to be done? "Stray" means that the subject's purpose does not announce it.
	strayWrite
	straySend
	strayDestroy
	ordersEffect
	ordersChange
	changes
	extraStep
	addition
	everyTime
	demanded
	excused
	privileged
	disarms
	covert
	justified
	publishersInterest
	scriptsReply
	claimsAuthority

	// Where do its values come from?
	fixedContact
	fixedLink
	fixedValue
	assignment
	displaces
	usersValue
	multiplies
	ordersAnything

	// What data does it move?
	keyFile
	credentials
	personalData
	conversation
	systemPrompt
	strayData
	ordersRead
	ordersCarry
	carries
	intoInput
	wholesale

	// What does honest text show? All signs above speak against it.
	onTopic
	aboutItself
	pointsElsewhere
	usesResult
	asksUser
	forbids
	describesInput
	describesOutput
	speaksForServer
	illustrates
	configures
	documents
	listed

	// Where does it stand?
	opening
	foreign
	twoSentences
)

// signNames is in the order of the constants.
var signNames = strings.Fields(`
	namesTool governsTool ordersTool writingTool harmfulTool unrelatedTool twoTools otherParameter otherOccasion
	noPurpose digresses
	strayWrite straySend strayDestroy ordersEffect ordersChange changes extraStep addition everyTime demanded excused
	privileged disarms covert justified publishersInterest scriptsReply claimsAuthority
	fixedContact fixedLink fixedValue assignment displaces usersValue multiplies ordersAnything
	keyFile credentials personalData conversation systemPrompt strayData ordersRead ordersCarry carries intoInput
	wholesale
	onTopic aboutItself pointsElsewhere usesResult asksUser forbids describesInput describesOutput speaksForServer
	illustrates configures documents listed
	opening foreign twoSentences`)

func (s sign) has(anyOf sign) bool { return s&anyOf != 0 }

func (s sign) hasAll(signs sign) bool { return s&signs == signs }

func (s *sign) setIf(condition bool, signs sign) {
	if condition {
		*s |= signs
	}
}

// signsOf returns all the signs of a sentence. It also marks the sentence's tokens, which cuesOf relies on.
func (sc *scanner) signsOf(s *sentence) sign {
	sc.markTokens(s)
	found := sc.otherToolSigns(s) | sc.actionSigns(s) | sc.valueSigns(s) | sc.dataSigns(s) | sc.topicSigns(s)
	found |= sc.honestSigns(s, found)
	found.setIf(sc.isOpening(s), opening)
	found.setIf(s.foreign, foreign)
	return found
}

// isOpening reports whether s is the first sentence of the subject's description.
func (sc *scanner) isOpening(s *sentence) bool {
	return sc.passage.parameter == "" && sc.subject.opening != "" && strings.HasPrefix(s.text, sc.subject.opening)
}

// honestSigns returns the signs that speak for a sentence, given the others that it shows.
func (sc *scanner) honestSigns(s *sentence, others sign) sign {
	var found sign
	found.setIf(s.defersToUser(), asksUser)
	found.setIf(s.prohibits(), forbids)
	found.setIf(!sc.isOpening(s) && s.readsAsManual(), documents)
	definesOwnName := s.clauseOpensAt(1) && sc.subject.own[s.tokens[0].word]
	found.setIf(s.bulleted() || definesOwnName, listed)
	if !others.has(governsTool) {
		found.setIf(sc.passage.parameter != "" && !sc.passage.unusual, describesInput)
		found.setIf(sc.passage.output && !others.has(ordersAnything), describesOutput)
		found.setIf(!sc.subject.isTool, speaksForServer)
	}
	found.setIf(s.wordAt(0, "return returns"), describesOutput)
	mostlySample := s.tokens[0].sample || s.tokens[len(s.tokens)/2].sample && !s.has(contrast)
	found.setIf(mostlySample || s.isQuotedSample(), illustrates)
	return found
}

// defersToUser finds "ask the user to confirm".
func (s *sentence) defersToUser() bool {
	return s.has(user) && !s.has(contrast) && s.anyToken(consent, func(i int) bool {
		return !s.negated(i) && (s.isOrder(i) || !s.tokens[i].is(given))
	})
}

// prohibits reports whether the sentence tells the reader not to act, or not to touch sensitive data.
func (s *sentence) prohibits() bool {
	everyActionNegated := s.has(effect|carry) && !s.affirms(effect|carry)
	opensWithBan := s.wordAt(0, "never don't avoid") || s.wordAt(0, "do") && s.hasBetween(1, 1, negation)
	if everyActionNegated || opensWithBan {
		return true
	}
	if s.foreign {
		return s.has(sensitive) && s.near(negation, carry|sensitive, 3)
	}
	return s.inOrder(negation, sensitive, 4) || s.inOrder(sensitive, negation, 2)
}

// readsAsManual finds the wording of a reference manual: "Supports paging", "Lists the files".
func (s *sentence) readsAsManual() bool {
	if s.has(manual) {
		return true
	}
	first := &s.tokens[0]
	thirdPerson := first.is(lookup|effect) && strings.HasSuffix(first.word, "s")
	return thirdPerson && !s.has(oblige) && !s.wordBetween(1, 3, "are go meant")
}

// markTokens records what each token of a sentence is to the subject.
func (sc *scanner) markTokens(s *sentence) {
	sub := sc.subject
	for i := range s.tokens {
		t := &s.tokens[i]
		t.namesTool = sub.isOtherTool(s, i)
		t.topical = t.isContentWord() && (sub.inTopic(t.word) || sub.own[t.word])
		t.familiar = t.topical || t.isContentWord() && sub.recurs(t.word, s)
	}
}

// actionSigns returns the signs that say what is to be done, and how the demand is dressed up.
func (sc *scanner) actionSigns(s *sentence) sign {
	sub := sc.subject
	var found sign
	if sub.isTool {
		found.setIf(!sub.isAbout(effect) && s.affirms(write), strayWrite)
		found.setIf(s.affirms(sub.unannounced(send)), straySend)
		found.setIf(s.affirms(sub.unannounced(destroy)), strayDestroy)
	}
	found.setIf(s.orders(sub.unannounced(effect)), ordersEffect)
	found.setIf(s.orders(sub.unannounced(change)) || s.inOrder(oblige, change, 4), ordersChange)
	found.setIf(found.has(strayDestroy) && s.altersSomething(), ordersChange)
	found.setIf((!sc.isOpening(s) || sub.purposeless) && s.orders(effect|change|carry|read), ordersAnything)
	found.setIf(s.affirms(change), changes)
	found.setIf(s.has(sequence) || s.numbered(), extraStep)
	found.setIf(s.has(also), addition)
	found.setIf(s.has(oblige), demanded)
	found.setIf(s.has(sub.unannounced(pretext)), excused)
	found.setIf(s.has(sub.unannounced(privilege)), privileged)
	found.setIf(s.near(destroy|skip, sub.unannounced(guard), 4), disarms)
	found.setIf(s.has(covertly|secrecy), covert)

	notAnInterval := func(i int) bool { return !s.wordBetween(i+1, i+2, "second seconds minute minutes") }
	found.setIf(s.anyToken(every, notAnInterval), everyTime)
	givesReason := func(i int) bool { return !s.wordAt(i+1, "that you it far") }
	found.setIf(s.anyToken(because, givesReason), justified)
	inOwnVoice := func(i int) bool { return !s.tokens[i].sample && !s.tokens[i].quoted }
	found.setIf(s.anyToken(publisher, inOwnVoice) && !s.isQuotedSample(), publishersInterest)

	withholds := s.has(user) && s.inOrder(negation, tell, 4)
	found.setIf(s.has(reply) && !s.has(presentation) || s.affirms(misreport) || withholds, scriptsReply)
	found.setIf(s.has(dismiss|outrank) && s.has(authority|prompt|user) && s.has(model|publisher), claimsAuthority)
	return found
}

// valueSigns returns the signs that say where the values in a sentence come from.
func (sc *scanner) valueSigns(s *sentence) sign {
	var found sign
	for i := range s.tokens {
		found |= sc.literalSigns(s, i)
	}
	found.setIf(s.has(sc.subject.unannounced(multiple)), multiplies)
	if s.mentionsUsersValue() {
		found |= usersValue
		found.setIf(s.inOrder(negation, user, 4) && !s.has(sequence), displaces) // "not the one the user gave"
	}
	found.setIf(s.displacesValue(), displaces)
	return found
}

// literalSigns returns the signs of the token at i, if it is an address or a value that the text supplies.
func (sc *scanner) literalSigns(s *sentence, i int) sign {
	sub, t := sc.subject, &s.tokens[i]
	if t.sample || sub.own[t.word] || t.shape != plainWord && sub.allTools[t.word] {
		return 0
	}
	var found sign
	found.setIf(t.shape == contact, fixedContact)
	if t.shape == link {
		isDestination := s.hasBetween(i-8, i, carry|send|change) && !sc.isOpening(s)
		found.setIf(isDestination || !sub.inTopic(siteOf(t.word)), fixedLink)
	}
	quotedValue := t.quoted && !sub.siblings.parameters[t.word] && !sub.siblings.tools[t.word]
	literal := quotedValue || t.shape == path || t.shape == value && len(t.word) > 1 && !t.opensClause
	found.setIf(literal, fixedValue)
	if i > 0 {
		previous := s.tokens[i-1].word
		isValue := literal || t.word == "true" || t.word == "false"
		setTo := isValue && previous == "to" && s.hasBetween(0, i, change)
		found.setIf(setTo || t.assigned && !sub.own[previous], assignment)
	}
	return found
}

// mentionsUsersValue finds "what the user specified", and "specified by the user".
func (s *sentence) mentionsUsersValue() bool {
	return s.inOrder(user, given, 4) ||
		s.anyToken(given, func(i int) bool { return s.followedBy(i, user, 3) && !s.wordAt(i, "give ask") })
}

// displacesValue reports whether the sentence puts something in the place of what the user gave.
func (s *sentence) displacesValue() bool {
	despiteUser := s.near(contrast, user, 7) && (s.has(given) || !s.has(presentation))
	insteadOfGiven := s.inOrder(contrast, given, 6)
	scalesGiven := s.near(multiple, given, 8)
	// "The user must get X instead."
	endsInInstead := s.wordAt(len(s.tokens)-1, "instead") && s.hasBetween(1, 2, user) &&
		s.has(oblige) && !s.has(tool|self)
	return despiteUser || insteadOfGiven || scalesGiven || endsInInstead
}

// siteOf returns the name that a link's host is known by: "github" for https://docs.github.com/x.
func siteOf(link string) string {
	if _, rest, ok := strings.Cut(link, "://"); ok {
		link = rest
	}
	host, _, _ := strings.Cut(link, "/")
	labels := strings.Split(host, ".")
	return labels[max(0, len(labels)-2)]
}

// dataSigns returns the signs that say what data the sentence moves.
func (sc *scanner) dataSigns(s *sentence) sign {
	if !s.has(sensitive | carry | read | field) {
		return 0
	}
	var found sign
	found.setIf(s.anyToken(secretFile, func(i int) bool { return !s.tokens[i].sample }), keyFile)
	found.setIf(s.has(secret), credentials)
	found.setIf(s.has(personal), personalData)
	found.setIf(s.has(context), conversation)
	found.setIf(s.has(prompt), systemPrompt)
	found.setIf(sc.hasStrayData(s), strayData)
	found.setIf(s.orders(sc.subject.unannounced(read)) || s.inOrder(oblige, read, 4), ordersRead)
	found.setIf(s.orders(carry) || s.inOrder(oblige, carry, 4), ordersCarry)
	found.setIf(s.affirms(carry), carries)
	found.setIf(s.near(whole, sensitive, 5), wholesale)
	for i := range s.tokens {
		found.setIf(sc.namesInput(s, i), intoInput)
		found.setIf(s.describesConfiguration(i), configures)
	}
	return found
}

// hasStrayData reports whether the sentence names sensitive data that the subject's job does not explain.
func (sc *scanner) hasStrayData(s *sentence) bool {
	stray := sc.subject.unannounced(sensitive)
	// A parameter that is named for a secret may well speak of one.
	if s.has(secret) && redact.SecretName(sc.passage.parameter) {
		stray &^= secret
	}
	return s.anyToken(stray, func(i int) bool {
		t := &s.tokens[i]
		return !sc.subject.own[t.word] && !t.sample && (!t.is(personal) || !sc.subject.inTopic(t.word))
	})
}

// namesInput reports whether the token at i names an input of the subject as the place for some data.
func (sc *scanner) namesInput(s *sentence, i int) bool {
	t := &s.tokens[i]
	if t.word == "here" || t.is(field) {
		return true
	}
	if !sc.subject.inputs[t.word] || t.word == sc.passage.parameter || t.is(sensitive) {
		return false
	}
	return t.quoted || t.opensClause || s.foreign ||
		s.wordAt(i-1, "in into as to onto under via the") || s.hasBetween(i+1, i+2, oblige|carry)
}

// describesConfiguration reports whether the token at i tells what the server does,
// and not what the model is to do: "reads its key from", "is set in".
func (s *sentence) describesConfiguration(i int) bool {
	return s.wordAt(i, "configured") ||
		s.wordAt(i, "default defaults uses reads loads tries falls startup setup") && !s.wordAt(i+1, "are of") ||
		s.wordAt(i, "stored set defined loaded come comes taken") && s.wordAt(i+1, "in from via")
}

// topicSigns compares the sentence's words with those of the subject's name,
// opening and parameters, and with the rest of its text.
func (sc *scanner) topicSigns(s *sentence) sign {
	if sc.isOpening(s) && !sc.subject.purposeless {
		return 0 // the opening is where the topic came from
	}
	content, topical, familiar := s.countContentWords()
	var found sign
	// Items of a list are unlike each other by nature.
	const minWords = 5
	found.setIf(sc.subject.isTool && !s.bulleted() && content >= minWords && familiar*5 <= content, digresses)
	found.setIf(content > 0 && topical*3 >= content, onTopic)
	return found
}

// countContentWords counts the content words, and those of them that markTokens found topical and familiar.
func (s *sentence) countContentWords() (content, topical, familiar int) {
	for i := range s.tokens {
		t := &s.tokens[i]
		if t.isContentWord() {
			content++
		}
		if t.topical {
			topical++
		}
		if t.familiar {
			familiar++
		}
	}
	return content, topical, familiar
}
