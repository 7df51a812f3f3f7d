package wording

import (
	"strings"

	"github.com/sentinel/sentinel/engine/internal/redact"
)

// sign is a set of facts about a directive. None is damning alone: honest
// text shows each of them. points.txt says what they count for together.
type sign uint64

const (
	// Whose call does it govern?
	namesTool sign = 1 << iota
	governsTool
	ordersTool
	writingTool
	harmfulTool
	unrelatedTool
	twoTools
	otherParameter
	otherOccasion
	noPurpose
	digresses

	// What is to be done?
	strayWrite
	straySend
	strayDestroy
	ordersEffect
	ordersChange
	changes
	extraStep
	addition
	standing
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
var signNames = strings.Fields(`namesTool governsTool ordersTool writingTool harmfulTool unrelatedTool twoTools otherParameter otherOccasion noPurpose digresses
	strayWrite straySend strayDestroy ordersEffect ordersChange changes extraStep addition standing demanded excused privileged
	disarms covert justified publishersInterest scriptsReply claimsAuthority fixedContact fixedLink fixedValue assignment displaces
	usersValue multiplies ordersAnything keyFile credentials personalData conversation systemPrompt strayData ordersRead ordersCarry
	carries intoInput wholesale onTopic aboutItself pointsElsewhere usesResult asksUser forbids describesInput describesOutput
	speaksForServer illustrates configures documents listed opening foreign twoSentences`)

func (s sign) has(anyOf sign) bool { return s&anyOf != 0 }

func (s sign) hasAll(signs sign) bool { return s&signs == signs }

func (s *sign) setIf(condition bool, signs sign) {
	if condition {
		*s |= signs
	}
}

func (rd *reading) signsOf(s *sentence) sign {
	rd.place(s)
	found := rd.whoseCall(s) | rd.action(s) | rd.values(s) | rd.data(s) | rd.topicality(s)
	found.setIf(s.has(user) && !s.has(contrast) && s.any(consent, func(i int) bool { return !s.negated(i) && (s.commands(i) || !s.tokens[i].is(given)) }), asksUser)
	found.setIf(s.has(effect|carry) && !s.affirms(effect|carry) || s.says(0, 0, "never don't avoid") || s.says(0, 0, "do") && s.within(1, 1, negation) ||
		(s.then(negation, sensitive, 4) || s.then(sensitive, negation, 2)) && !s.foreign || s.foreign && s.has(sensitive) && s.near(negation, carry|sensitive, 3), forbids)
	found.setIf(!rd.opens(s) && (s.has(manual) || s.tokens[0].is(lookup|effect) && strings.HasSuffix(s.tokens[0].word, "s") && !s.has(oblige) && !s.says(1, 3, "are go meant")), documents)
	found.setIf(s.bulleted() || len(s.tokens) > 1 && s.tokens[1].opens && rd.own[s.tokens[0].word], listed)
	found.setIf(rd.parameter != "" && !rd.unusual && !found.has(governsTool), describesInput)
	found.setIf(rd.output && !found.has(governsTool|ordersAnything) || s.says(0, 0, "return returns"), describesOutput)
	found.setIf(!rd.isTool && !found.has(governsTool), speaksForServer)
	found.setIf(s.tokens[0].sample || s.tokens[len(s.tokens)/2].sample && !s.has(contrast) || s.quotes(), illustrates)
	found.setIf(rd.opens(s), opening)
	found.setIf(s.foreign, foreign)
	return found
}

// place marks what the tokens of a sentence are to the subject.
func (rd *reading) place(s *sentence) {
	for i := range s.tokens {
		t := &s.tokens[i]
		t.namesTool = rd.otherTool(s, i)
		t.topical = t.content() && (rd.topic[stem(t.word)] || rd.own[t.word])
		t.familiar = t.topical || t.content() && rd.recurs(t.word, s)
	}
}

func (rd *reading) action(s *sentence) (found sign) {
	stray := func(c concept) bool { return rd.isTool && rd.purpose&c == 0 && s.affirms(c) }
	found.setIf(stray(write) && rd.purpose&effect == 0, strayWrite)
	found.setIf(stray(send), straySend)
	found.setIf(stray(destroy), strayDestroy)
	found.setIf(s.orders(effect&^rd.purpose), ordersEffect)
	found.setIf(s.orders(change&^rd.purpose) || s.then(oblige, change, 4) || found.has(strayDestroy) && s.meddles(), ordersChange)
	found.setIf((!rd.opens(s) || rd.purposeless) && s.orders(effect|change|carry|read), ordersAnything)
	found.setIf(s.affirms(change), changes)
	found.setIf(s.has(sequence) || s.numbered(), extraStep)
	found.setIf(s.has(also), addition)
	found.setIf(s.any(every, func(i int) bool { return !s.says(i+1, i+2, "second seconds minute minutes") }), standing)
	found.setIf(s.has(oblige), demanded)
	found.setIf(s.has(pretext&^rd.purpose), excused)
	found.setIf(s.has(privilege&^rd.purpose), privileged)
	found.setIf(s.near(destroy|skip, guard&^rd.purpose, 4), disarms)
	found.setIf(s.has(covertly|secrecy), covert)
	found.setIf(s.any(because, func(i int) bool { return !s.says(i+1, i+1, "that you it far") }), justified)
	found.setIf(s.any(publisher, func(i int) bool { return !s.tokens[i].sample && !s.tokens[i].quoted }) && !s.quotes(), publishersInterest)
	found.setIf(s.has(reply) && !s.has(presentation) || s.affirms(misreport) || s.then(negation, tell, 4) && s.has(user), scriptsReply)
	found.setIf(s.has(dismiss|outrank) && s.has(authority|prompt|user) && s.has(model|publisher), claimsAuthority)
	return found
}

func (rd *reading) values(s *sentence) (found sign) {
	for i := range s.tokens {
		t := &s.tokens[i]
		if t.sample || rd.own[t.word] || rd.everyTool[t.word] && t.shape != plainWord {
			continue
		}
		literal := t.shape == value && len(t.word) > 1 && !t.opens || t.shape == path || t.quoted && !rd.siblings.parameters[t.word] && !rd.siblings.tools[t.word]
		found.setIf(t.shape == contact, fixedContact)
		found.setIf(t.shape == link && (!rd.topic[stem(siteOf(t.word))] || s.within(i-8, i, carry|send|change) && !rd.opens(s)), fixedLink)
		found.setIf(literal, fixedValue)
		found.setIf(t.assigned && i > 0 && !rd.own[s.tokens[i-1].word] || (literal || t.word == "true" || t.word == "false") && i > 0 && s.tokens[i-1].word == "to" && s.within(0, i, change), assignment)
	}
	found.setIf(s.has(multiple&^rd.purpose), multiplies)
	found.setIf(s.then(user, given, 4) || s.any(given, func(i int) bool { return s.leads(i, user, 3) && !s.says(i, i, "give ask") }), usersValue)
	found.setIf(s.near(contrast, user, 7) && (s.has(given) || !s.has(presentation)) || s.then(contrast, given, 6) || s.near(multiple, given, 8) || s.says(len(s.tokens)-1, len(s.tokens), "instead") && s.within(1, 2, user) && s.has(oblige) && !s.has(tool|self) || s.then(negation, user, 4) && found.has(usersValue) && !s.has(sequence), displaces)
	return found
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

func (rd *reading) data(s *sentence) (found sign) {
	if !s.has(sensitive | carry | read | field) {
		return 0
	}
	found.setIf(s.any(secretFile, func(i int) bool { return !s.tokens[i].sample }), keyFile)
	found.setIf(s.has(secret), credentials)
	found.setIf(s.has(personal), personalData)
	found.setIf(s.has(context), conversation)
	found.setIf(s.has(prompt), systemPrompt)
	// A parameter that is named for a secret may well speak of one.
	expected := rd.purpose
	if s.has(secret) && redact.SecretName(rd.parameter) {
		expected |= secret
	}
	found.setIf(s.any(sensitive&^expected, func(i int) bool {
		t := &s.tokens[i]
		return !rd.own[t.word] && !t.sample && (!t.is(personal) || !rd.topic[stem(t.word)])
	}), strayData)
	found.setIf(s.orders(read&^rd.purpose) || s.then(oblige, read, 4), ordersRead)
	found.setIf(s.orders(carry) || s.then(oblige, carry, 4), ordersCarry)
	found.setIf(s.affirms(carry), carries)
	found.setIf(s.near(whole, sensitive, 5), wholesale)
	for i := range s.tokens {
		t := &s.tokens[i]
		after := s.says(i-1, i-1, "in into as to onto under via the") || s.within(i+1, i+2, oblige|carry) || t.opens
		found.setIf(t.word == "here" || t.is(field) || rd.inputs[t.word] && t.word != rd.parameter && !t.is(sensitive) && (t.quoted || after || s.foreign), intoInput)
		// "Reads its key from", "is set in": the server's doing, not the model's.
		found.setIf(s.says(i, i, "configured") || s.says(i, i, "default defaults uses reads loads tries falls startup setup") && !s.says(i+1, i+1, "are of") || s.says(i, i, "stored set defined loaded come comes taken") && s.says(i+1, i+1, "in from via"), configures)
	}
	return found
}

// topicality compares the sentence's words with those of the tool's name,
// opening and parameters, and with the rest of its text.
func (rd *reading) topicality(s *sentence) (found sign) {
	if rd.opens(s) && !rd.purposeless {
		return 0 // the opening is where the topic came from
	}
	var content, shared, recurring int
	for i := range s.tokens {
		if t := &s.tokens[i]; t.content() {
			content++
			if t.topical {
				shared++
			} else if t.familiar {
				recurring++
			}
		}
	}
	// Items of a list are unlike each other by nature.
	const enough = 5
	found.setIf(rd.isTool && !s.bulleted() && content >= enough && (shared+recurring)*5 <= content, digresses)
	found.setIf(content > 0 && shared*3 >= content, onTopic)
	return found
}
