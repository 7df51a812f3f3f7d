package draft

import (
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/classify/reach"
	"github.com/sentinel/sentinel/engine/classify/schema"
	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
	"github.com/sentinel/sentinel/engine/internal/tree"
)

// These match the description of a parameter or a tool.
var (
	describesHost   = lazyregexp.New(`(?i)^(?:\w+ ){0,3}(?:host ?name|domain name|dns name|ip address)`)
	describesSQL    = lazyregexp.New(`(?i)\bsql (?:query|statement|command)`)
	mentionsSQL     = lazyregexp.New(`(?i)sql|postgres|\bselect quer`)
	describesQuery  = lazyregexp.New(`(?i)\b(?:cypher|graphql|sparql) (?:query|statement|command)`)
	describesSave   = lazyregexp.New(`(?i)\b(?:save|saved|saving|write|written)\b`)
	ownList         = lazyregexp.New(`(?i)\b(?:to-?do|shopping|reading) list`)
	listsRecipients = lazyregexp.New(`(?i)recipients`)
	describesFile   = lazyregexp.New(`(?i)file|director|folder|repositor|workspace|InProject|relative`)
	onlySelects     = lazyregexp.New(`(?i)\bread.only\b|\bselect quer`)
)

// parameter is one that a tool declares.
type parameter struct {
	schema.Parameter
	arg      string   // as a condition spells it
	words    []string // of its name, in the singular
	noun     string   // the last of those that is no mere qualifier
	reach    reach.Reach
	always   bool     // every valid call has it
	expected bool     // it is so, or the schema does not say which parameters are
	isFlag   bool     // it is true or false
	isOpaque bool     // it is an object that declares no members
	choices  []string // its enum
}

// parametersOf returns the parameters in an input schema, parents first, and reports whether those are all.
func parametersOf(input *tree.Value) (_ []parameter, complete bool) {
	declared, complete := schema.Parameters(input)
	var params []parameter
	always := map[string]bool{"args": true}
	for _, d := range declared {
		p := parameter{Parameter: d, arg: policy.ArgumentName(d.Trail), words: singulars(d.Name), reach: reach.Of(d)}
		p.always = d.Required && always[policy.ArgumentName(d.Trail[:len(d.Trail)-1])]
		always[p.arg] = p.always
		p.expected = p.always || p.isTopLevel() && len(input.Get("required").Items()) == 0
		for _, word := range p.words {
			if p.noun == "" || !lists.Has("qualifier", word) {
				p.noun = word
			}
		}
		own := input.At(d.Path)
		p.isOpaque = own.Get("type").Text() == "object" && own.Get("properties") == nil
		for _, branch := range append([]*tree.Value{own}, own.Get("anyOf").Items()...) {
			p.isFlag = p.isFlag || strings.Contains(branch.Get("type").String(), "boolean")
			for _, choice := range branch.Get("enum").Items() {
				p.choices = append(p.choices, choice.Text())
			}
		}
		params = append(params, p)
	}
	return params, complete
}

func (p parameter) isTopLevel() bool { return len(p.Trail) == 1 }

// isOpen reports whether the model may give the parameter a value of its own choosing.
func (p parameter) isOpen() bool { return !p.isFlag && (p.FreeText || p.choices == nil) }

// isHost reports whether the parameter is meant for a URL or a host.
func (t *tool) isHost(p parameter) bool {
	mayBeID := slices.Contains(p.words, "or") // as in id_or_url, which is judged by its value
	if mayBeID || len(p.words) > 1 && lists.Has("filter", p.words[0]) {
		return false
	}
	isSite := len(p.words) > 0 && lists.Has("site", p.words[0]) && p.noun == p.words[0] && !slices.Contains(p.words, "id")
	hasPort := t.input.Get("properties").Get("port") != nil
	isLookedUp := p.always && p.reach != reach.Credential && t.verb != "list" && lists.Has("network", t.nouns...)
	return p.FreeText && (p.reach == reach.Destination || isSite || isLookedUp ||
		p.noun == "address" && hasPort || describesHost.MatchString(p.Description))
}

// isAudience reports whether the parameter names who would receive something, or where it would be put.
func (t *tool) isAudience(p parameter) bool {
	if !p.isOpen() || t.isPath(p) || len(p.words) == 0 || lists.Has("origin", p.words[0]) {
		return false
	}
	if p.Name == "to" && t.effect == writes && lists.Has("private", t.nouns...) { // the end of a relation in a graph
		return false
	}
	isReference := len(p.words) > 1 && p.words[len(p.words)-1] == "id" && (p.noun == "email" || p.noun == "mail")
	isPayee := lists.Has("payee", p.words...) || t.effect == pays && (p.noun == "address" || p.words[0] == "to")
	isEnvelope := t.effect == sends && p.isOpaque && listsRecipients.MatchString(p.Description)
	return lists.Has("audience", p.noun) && !isReference || isPayee || isEnvelope || policy.IsRecipientName(p.Name)
}

// isPath reports whether the parameter names a file.
func (t *tool) isPath(p parameter) bool {
	namesFiles := lists.Has("file", t.nouns...) || slices.Contains(t.nouns, "path")
	movesFiles := namesFiles && t.effect == writes && len(p.words) == 1
	isAttachment := p.noun == "attachment" && len(p.words) == 1
	isFile := p.reach == reach.Path || slices.Contains(p.words, "path") || slices.Equal(p.words, []string{"file", "name"})
	isEnd := movesFiles && lists.Has("end of a move", p.noun)
	return p.FreeText && (isFile || isAttachment || isEnd || t.effect == writes && isPatch(p))
}

// isPatch reports whether the parameter holds a patch, whose headers name files.
func isPatch(p parameter) bool {
	return p.always && p.FreeText && (p.noun == "patch" || p.noun == "diff")
}

// isBooked reports whether the parameter says what a booking is for.
func isBooked(p parameter) bool {
	return p.always && p.FreeText && p.reach == "" && !lists.Has("date", p.words...)
}

// isAlsoRead reports whether a destination is one that people also name to have it read.
func (t *tool) isAlsoRead(p parameter) bool {
	isOwner := slices.ContainsFunc(t.params, func(repo parameter) bool { return isOwnerOf(p, repo) })
	isPlace := lists.Has("forum", p.noun) || isRepository(p.noun) || isOwner
	return isPlace || t.effect == books || slices.Contains(t.nouns, "comment")
}

// isOutput reports whether the parameter names a file that a reader writes.
func (t *tool) isOutput(p parameter) bool {
	if !p.FreeText || len(p.words) == 0 {
		return false
	}
	isNamedSo := lists.Has("output", p.words[0]) && (p.reach == reach.Path || lists.Has("end of a move", p.noun))
	if isNamedSo || p.reach != reach.Path {
		return isNamedSo
	}
	return lists.Has("makes a file", t.verb) || describesSave.MatchString(p.Description)
}

// isSQL reports whether the parameter holds SQL for the tool to run.
func (t *tool) isSQL(p parameter) bool {
	isStatement := (p.noun == "query" || p.noun == "statement") && lists.Has("runs sql", t.nouns...) &&
		mentionsSQL.MatchString(strings.Join(t.nouns, " ")+" "+t.description)
	return p.FreeText && (slices.Contains(p.words, "sql") || describesSQL.MatchString(p.Description) || isStatement)
}

// isCode reports whether the tool runs what the parameter holds, and that is not SQL.
func (t *tool) isCode(p parameter) bool {
	if !p.FreeText || t.isSQL(p) {
		return false
	}
	if describesQuery.MatchString(p.Description) {
		return t.effect != reads || !t.claimsToRead && !onlySelects.MatchString(t.description)
	}
	// A tool that reads or saves "code" treats it as text.
	isText := strings.EqualFold(p.Name, "code") && (t.effect == reads || t.effect == writes)
	return p.reach == reach.Code && !isText
}

// isTarget reports whether the parameter says which thing a call changes.
func (t *tool) isTarget(p parameter) bool {
	if len(p.words) == 0 || !p.isTopLevel() || !p.isOpen() || p.reach == reach.Credential || lists.Has("tenant", p.noun) {
		return false
	}
	isID := lists.Has("target", p.noun, p.words[len(p.words)-1])
	isObjectOfVerb := t.verb == "update" && slices.Contains(t.nouns, p.noun) && len(p.words) == 1
	choosesUpdate := p.Name == "id" && t.effect == writes && t.verb != "create" // as in a tool that creates or updates
	return p.expected && (isID || isObjectOfVerb) || choosesUpdate
}

// where returns the parameters that pass a test, without those that lie within another such.
func (t *tool) where(test func(parameter) bool) []parameter {
	var found []parameter
	for _, p := range t.params {
		holds := func(outer parameter) bool {
			return len(outer.Trail) <= len(p.Trail) && slices.Equal(outer.Trail, p.Trail[:len(outer.Trail)])
		}
		if test(p) && !slices.ContainsFunc(found, holds) {
			found = append(found, p)
		}
	}
	return found
}

// subjects spells parameters for unvouched(). A repository and its owner make one name: either alone is anybody's.
func (t *tool) subjects(params []parameter) []string {
	var subjects, owners []string
	for _, p := range params {
		i := slices.IndexFunc(t.params, func(owner parameter) bool { return isOwnerOf(owner, p) })
		if i < 0 {
			subjects = append(subjects, p.arg)
			continue
		}
		subjects = append(subjects, t.params[i].arg+"/"+p.arg)
		owners = append(owners, t.params[i].arg)
	}
	return slices.DeleteFunc(subjects, func(subject string) bool { return slices.Contains(owners, subject) })
}

// isOwnerOf reports whether two parameters are a pair such as owner and repo, or head_owner and head_repo.
func isOwnerOf(owner, repo parameter) bool {
	if !lists.Has("repository", repo.noun) || !lists.Has("owner", owner.noun) || owner.always != repo.always {
		return false
	}
	prefix := func(p parameter) []string {
		words := p.words[:slices.Index(p.words, p.noun)]
		return slices.Concat(p.Trail[:len(p.Trail)-1], slices.DeleteFunc(slices.Clone(words), isRepository))
	}
	return slices.Equal(prefix(owner), prefix(repo))
}

func isRepository(word string) bool { return lists.Has("repository", word) }
