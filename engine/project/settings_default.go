package project

import (
	"bytes"
	"maps"
	"slices"
	"sync"

	"github.com/sentinel/sentinel/engine/enforce/draft"
	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/internal/tree"
)

// This file gives the default policy to the tools that no written policy is for.

// PolicyFor returns the policy that the proxy applies to some locked tools: the written one, or else the default.
// It is nil if the default is switched off.
func (s Settings) PolicyFor(locked []draft.Tool) *policy.Policy {
	var p policy.Policy
	switch {
	case s.Policy != nil && s.InheritedFrom == "":
		return s.Policy
	case s.Policy != nil:
		p = *s.Policy
		locked = outsidePolicy(locked, s.Policy)
	case s.NoDefaultPolicy:
		return nil
	default:
		p = *s.defaultChannels()
	}
	entries := map[[2]string]func() *policy.Tool{}
	for _, tool := range locked {
		entry := tool.Entry
		if s.NoDefaultPolicy {
			entry = func() *policy.Tool { return &policy.Tool{Drafted: []byte("{}")} }
		}
		entries[[2]string{tool.Server, tool.Name}] = sync.OnceValue(entry)
	}
	p.Default = func(server, name string) *policy.Tool {
		if entry := entries[[2]string{server, name}]; entry != nil {
			return entry()
		}
		return nil
	}
	return &p
}

// outsidePolicy returns the tools of the servers of which an inherited policy names no tool. The policy was not
// written for those servers. If it names some of a server's tools, it may have left the others out on purpose.
func outsidePolicy(tools []draft.Tool, p *policy.Policy) []draft.Tool {
	isCovered := map[string]bool{}
	for _, tool := range tools {
		isCovered[tool.Server] = isCovered[tool.Server] || p.Tool(tool.Server, tool.Name) != nil
	}
	return slices.DeleteFunc(slices.Clone(tools), func(tool draft.Tool) bool { return isCovered[tool.Server] })
}

// defaultChannels returns the default policy without its tools.
func (s Settings) defaultChannels() *policy.Policy {
	allowed := map[string][]policy.Channel{policy.EveryServer: draft.Channels}
	maps.Copy(allowed, s.allowTainted)
	return newPolicy(map[string]*policy.Tool{}, allowed, nil, tree.NewObject())
}

// SetsChannels reports whether the settings say which channels of every server a tainted conversation may use.
func (s Settings) SetsChannels() bool {
	_, isSet := s.allowTainted[policy.EveryServer]
	return isSet
}

// writtenOut returns settings that have the default policy as if it were written, for the tools that a newer policy
// names. The newer one can then be compared with it, and set back to it, tool by tool.
func (s Settings) writtenOut(newer Settings, locked []draft.Tool) Settings {
	if s.Policy != nil || s.NoDefaultPolicy || newer.Policy == nil {
		return s
	}
	s.Policy = s.defaultChannels()
	s.InheritedFrom = newer.InheritedFrom
	isAmbiguous := map[string]bool{}
	for _, tool := range locked {
		for _, key := range []string{tool.Name, policy.QualifiedName(tool.Server, tool.Name)} {
			if newer.Policy.Tools[key] == nil {
				continue
			}
			entry, other := tool.Entry(), s.Policy.Tools[key]
			isAmbiguous[key] = isAmbiguous[key] || other != nil && !bytes.Equal(other.Drafted, entry.Drafted)
			s.Policy.Tools[key] = entry
		}
	}
	maps.DeleteFunc(s.Policy.Tools, func(key string, _ *policy.Tool) bool { return isAmbiguous[key] })
	var entries []tree.Member
	for key, entry := range s.Policy.Tools {
		entries = append(entries, tree.Member{Name: key, Value: tree.Literal(string(entry.Drafted))})
	}
	s.source = tree.NewObject(s.source.Members()...).
		With("tools", tree.NewObject(entries...)).
		With(channelsKey, s.Policy.Source.Get(channelsKey))
	return s
}
