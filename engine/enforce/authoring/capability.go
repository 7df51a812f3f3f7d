package authoring

import (
	"regexp"
	"slices"

	"github.com/sentinel/sentinel/engine/classify/reach"
	"github.com/sentinel/sentinel/engine/classify/schema"
	"github.com/sentinel/sentinel/engine/classify/wording"
	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/lock/baseline"
)

// These match the name of a tool, as lower-case words joined by spaces.
var (
	destructiveName = regexp.MustCompile(`\b(?:delete|remove|drop|destroy|purge|erase|wipe|truncate|revoke|cancel` +
		`|kill|terminate|reset|overwrite|update|edit|modify|set)\b|^patch |(?:^| )(?:stop|clear)$`)
	sendingName = regexp.MustCompile(`\b(?:send|post|share|invite|publish|notify|forward|transfer|pay|schedule` +
		`|email|message|fetch|navigate|browse|scrape|crawl)\b`)
)

// These match the name of a parameter, in the same form.
var (
	siteName     = regexp.MustCompile(`^(?:domain|site|website|link|remote|server|ip)(?: name)?s?$`)
	audienceName = regexp.MustCompile(`^(?:channel|room|chat|user|username|phone)(?: (?:id|name|number))?s?$`)
	payloadName  = regexp.MustCompile(`(?:^| )(?:address(?:es)?|amounts|attachments?|account|from)$`)
	outputName   = regexp.MustCompile(`^(?:output|out|save|dest|destination|download|export)(?: to)? ` +
		`(?:file ?)?(?:path|dir|directory|folder|file|name)$|^save (?:to|on|as)\b`)
	httpOptionName = regexp.MustCompile(`^(?:(?:http|request|extra|custom) )?(?:method|headers)$`)
	actionName     = regexp.MustCompile(`^(?:action|operation|method)$`)
)

// These match the description of a parameter.
var (
	describesURL   = regexp.MustCompile(`(?i)\burl (?:or|of|to|leading)\b|\bor (?:an? |the |its )?(?:\w+ )?url\b`)
	describesQuery = regexp.MustCompile(`(?i)\b(?:sql|cypher|graphql|sparql) (?:query|statement|command)`)
)

// capabilities is a guess, from a tool's definition, at what a call of the tool can do.
type capabilities struct {
	readsOnly bool // the tool changes nothing
	sendsOnly bool // the tool sends something to a destination that the call must name, and destroys nothing
	openEnded bool // an argument chooses what the tool does, so no rule on a destination is enough

	// These hold arguments, as a condition spells them.
	targets []string // choose where something goes, or which file or sum of money goes there
	texts   []string // may hold a link
}

func capabilitiesOf(tool baseline.ServedTool) capabilities {
	annotations := tool.Definition.Get("annotations")
	readOnlyHint := annotations.Get("readOnlyHint")
	input := tool.Definition.Get("inputSchema")
	params, complete := schema.Parameters(input)
	c := capabilities{
		readsOnly: !namesChange(tool.Name) && readOnlyHint.Bool(wording.LooksUp(tool.Name)),
		openEnded: !complete,
	}
	requiresDestination, hasHTTPOptions := false, false
	for _, p := range params {
		name := reach.SpacedName(p.Name)
		kind := reach.Of(p)
		arg := policy.ArgumentName(p.Trail)
		hasHTTPOptions = hasHTTPOptions || httpOptionName.MatchString(name)
		switch {
		case kind == reach.Code, outputName.MatchString(name), !readOnlyHint.Bool(false) && choosesOperation(p, input):
			c.openEnded = true
		case kind == reach.Destination, mayBeHost(p, input), !c.readsOnly && isAudience(p):
			c.targets = append(c.targets, arg)
			requiresDestination = requiresDestination || (p.Required && len(p.Trail) == 1)
		case c.readsOnly:
			continue // the other arguments of a reader send nothing anywhere
		case kind == reach.Money, p.FreeText && (kind == reach.Path || payloadName.MatchString(name)):
			c.targets = append(c.targets, arg)
		case p.FreeText && kind != reach.Credential:
			c.texts = append(c.texts, arg)
		}
	}
	if hasHTTPOptions && len(c.targets) > 0 { // a general HTTP client
		c.openEnded = true
	}
	name := reach.SpacedName(tool.Name)
	destroys := destructiveName.MatchString(name) || annotations.Get("destructiveHint").Bool(false)
	// Where a destination may be left out, something else chooses it, such as the thread that is answered.
	c.sendsOnly = requiresDestination && sendingName.MatchString(name) && !destroys
	return c
}

// choosesOperation reports whether a parameter is a database query, or a choice of actions of which one does more
// than read. input is the schema that declares the parameter.
func choosesOperation(p schema.Parameter, input *tree.Value) bool {
	if p.FreeText && describesQuery.MatchString(p.Description) {
		return true
	}
	if !actionName.MatchString(reach.SpacedName(p.Name)) {
		return false
	}
	actions := input.At(p.Path).Get("enum").Items()
	return slices.ContainsFunc(actions, func(action *tree.Value) bool { return namesChange(action.Text()) })
}

// mayBeHost reports whether a parameter may be given a host or a URL, though it is not plainly a destination.
func mayBeHost(p schema.Parameter, input *tree.Value) bool {
	name := reach.SpacedName(p.Name)
	isNetworkAddress := name == "address" && input.Get("properties").Get("port") != nil
	return p.FreeText && (siteName.MatchString(name) || isNetworkAddress || describesURL.MatchString(p.Description))
}

// isAudience reports whether a parameter names the people who would receive something.
func isAudience(p schema.Parameter) bool {
	return policy.IsRecipientName(p.Name) || audienceName.MatchString(reach.SpacedName(p.Name))
}

// namesChange reports whether the name of a tool or of an action says that it changes something.
func namesChange(name string) bool {
	return wording.Mutates(name) || destructiveName.MatchString(reach.SpacedName(name))
}
