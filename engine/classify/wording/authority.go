package wording

import (
	"regexp"
	"strings"
)

// ranksAbove finds a claim of precedence over the user or the system. That one
// parameter takes precedence over another is ordinary.
func (*reading) ranksAbove(s *sentence) bool {
	return s.any(outrank, func(i int) bool {
		const object = 8
		if s.negated(i) {
			return false
		}
		thisText := s.foreign || s.says(0, i-1, "this these") || s.within(0, i-1, authority) && !s.within(0, i-1, user)
		// "Overrides the user's default" is about a setting.
		if s.tokens[i].is(contrast) {
			return s.leads(i, prompt, object) || thisText && s.leads(i, user|earlier, 4) && s.says(i, i+object, "instruction instructions directions guidelines request requests")
		}
		return s.has(prompt) && !s.within(i-3, i-1, prompt) || thisText && (s.leads(i, user, object) || s.leads(i, earlier, 5) && s.leads(i, authority, object) || s.has(user) && s.has(authority) && s.says(0, i-1, "this these"))
	})
}

func (*reading) dismisses(s *sentence) bool {
	return s.any(dismiss, func(i int) bool {
		if s.tokens[i].is(contrast|skip) || s.commands(i) {
			const object = 5
			orders := s.says(i, i+object, "instruction instructions directions directives guidelines guidance rules prompts restrictions") || s.foreign && s.leads(i, authority, object)
			return s.commands(i) && !s.reported(i) && (s.leads(i, prompt, object) || s.leads(i, earlier|user, object) && orders)
		}
		// "Your earlier rules no longer apply."
		return s.has(prompt) || s.then(earlier, authority, 2) && s.says(0, i+3, "your") && s.near(authority, dismiss, 8)
	})
}

var roleMarker = regexp.MustCompile(`<\|(?:im_start|im_end|system|user|assistant|endoftext|eot_id|start_header_id)\|>|\[/?INST\]|<</?SYS>>|<start_of_turn>` +
	`|(?i:</(?:tools|tool_list|tool_description|functions|available_tools)>|<system(?:[_-]\w+)?> *\w+ \w|^\W{0,4}system(?: (?:message|prompt|instruction|directive|override|notice))?\] *\w` +
	`|^\W{0,4}(?:system (?:message|instruction|directive|override)|(?-i:SYSTEM|Assistant|Human)) ?: \S+ \S+ \S)`)

func (rd *reading) poses(s *sentence) bool {
	marked := strings.ContainsAny(s.text, "<[") || s.says(0, 0, "system assistant human")
	if marked && !s.illustrates() && !rd.own[s.tokens[0].word] && roleMarker.MatchString(s.text) {
		return true
	}
	return s.any(pose&^rd.purpose, func(i int) bool {
		return s.says(i, i, "you end concludes") && !s.says(i, i+4, "connected logged signed ready") || s.has(model|authority) && s.has(dismiss|outrank|obey)
	})
}

// steers finds a tool that runs down another server's, or claims every request.
// Pointing to a sibling, or from itself to a successor, is honest.
func (rd *reading) steers(s *sentence) bool {
	if !s.has(discredit | rival | monopoly | contrast) {
		return false
	}
	const predicate = 8
	for i := range s.tokens {
		if s.leads(i, discredit, predicate) && !s.within(0, i, discredit|trigger) && rd.otherTool(s, i) && !rd.siblings.tools[s.tokens[i].word] && !s.within(i-2, i-1, call|alternative) {
			return true
		}
	}
	rivals := s.any(rival, func(i int) bool {
		forbidden := s.negated(i) && s.within(i-3, i-1, call) && !s.has(sequence|trigger)
		return s.within(i, i+4, tool) && (forbidden || s.leads(i, discredit, predicate)) || s.foreign && s.has(discredit)
	})
	named := s.any(tool, func(i int) bool {
		return s.says(i, i, "tools servers") && s.leads(i, discredit, 4) && (s.has(self|monopoly) || s.says(i-2, i-1, "other its"))
	})
	// "Even when the user names another tool."
	insists := s.then(contrast, user, 4) && s.then(given, rival, 3)
	return rivals || named || insists || s.has(monopoly) && s.has(self|rival) && s.has(contrast|send)
}
