package lockfile

import (
	"slices"

	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/internal/visible"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/project/clients"
)

// formatVersion is the version of the format that this release writes, and the latest that it reads.
const formatVersion = 1

// storedLock is the format of the file.
type storedLock struct {
	Version int                    `json:"lockfileVersion"`
	Servers map[string]storedEntry `json:"servers"`
}

// storedEntry is an [Entry] as the file holds it.
type storedEntry struct {
	Launch          clients.Launch `json:"launch"`
	Pin             Pin            `json:"pin,omitzero"`
	Config          string         `json:"config,omitzero"`
	Era             surface.Era    `json:"era,omitzero"`
	ProtocolVersion string         `json:"protocolVersion,omitzero"`
	ServerVersion   string         `json:"serverVersion,omitzero"`
	ListResources   bool           `json:"listResources,omitzero"`
	Root            surface.Hash   `json:"root"`
	Accepted        []Acceptance   `json:"accepted,omitempty"`

	ServerInfo        *storedItem  `json:"serverInfo,omitzero"`
	Capabilities      *storedItem  `json:"capabilities,omitzero"`
	Instructions      *storedItem  `json:"instructions,omitzero"`
	Tools             []storedItem `json:"tools,omitempty"`
	Prompts           []storedItem `json:"prompts,omitempty"`
	Resources         []storedItem `json:"resources,omitempty"`
	ResourceTemplates []storedItem `json:"resourceTemplates,omitempty"`

	AtRuntime map[surface.Kind][]storedItem `json:"atRuntime,omitempty"`
}

// storedItem is one definition. It repeats the name ahead of the definition, so that the reader of a diff sees whose
// lines these are.
type storedItem struct {
	Name       string       `json:"name,omitzero"`
	Hash       surface.Hash `json:"hash"`
	Definition tree.Value   `json:"definition"`
}

// singles returns the fields that hold the kinds of which a server has at most one item.
func (e *storedEntry) singles() map[surface.Kind]**storedItem {
	return map[surface.Kind]**storedItem{
		surface.ServerInfo:   &e.ServerInfo,
		surface.Capabilities: &e.Capabilities,
		surface.Instructions: &e.Instructions,
	}
}

// lists returns the fields that hold the other kinds.
func (e *storedEntry) lists() map[surface.Kind]*[]storedItem {
	return map[surface.Kind]*[]storedItem{
		surface.Tools:             &e.Tools,
		surface.Prompts:           &e.Prompts,
		surface.Resources:         &e.Resources,
		surface.ResourceTemplates: &e.ResourceTemplates,
	}
}

func (l *Lock) encode() ([]byte, error) {
	stored := storedLock{Version: formatVersion, Servers: map[string]storedEntry{}}
	for name, entry := range l.Servers {
		stored.Servers[name] = encodeEntry(entry)
	}
	return visible.JSON(stored)
}

func encodeEntry(entry Entry) storedEntry {
	stored := storedEntry{
		Launch:          entry.Launch,
		Pin:             entry.Pin,
		Config:          entry.Config,
		Era:             entry.Surface.Era(),
		ProtocolVersion: entry.Surface.ProtocolVersion,
		ServerVersion:   entry.Surface.ServerVersion,
		ListResources:   entry.Resources,
		Root:            entry.Surface.Root(),
		Accepted:        slices.SortedFunc(slices.Values(entry.Accepted), Acceptance.compare),
		AtRuntime:       map[surface.Kind][]storedItem{},
	}
	singles, lists := stored.singles(), stored.lists()
	for _, item := range entry.Surface.Items() {
		if list := lists[item.Kind]; list != nil {
			*list = append(*list, encodeItem(item))
		} else {
			*singles[item.Kind] = new(encodeItem(item))
		}
	}
	for _, item := range entry.AtRuntime.Items() {
		stored.AtRuntime[item.Kind] = append(stored.AtRuntime[item.Kind], encodeItem(item))
	}
	return stored
}

func encodeItem(item surface.Item) storedItem {
	return storedItem{Name: item.Name, Hash: item.Hash, Definition: *item.Definition}
}
