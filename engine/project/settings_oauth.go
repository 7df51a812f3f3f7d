package project

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/project/clients"
	"github.com/sentinel/sentinel/engine/project/document"
	"github.com/sentinel/sentinel/engine/project/vars"
)

const authorizationCode = "authorization_code"

// readOAuth reads the "oauth" of an entry in sentinel.yaml, and returns nil if it has none.
func readOAuth(n document.Node) *clients.OAuth {
	if !n.IsSet() {
		return nil
	}
	n.Only("issuer", "grant", "client_id", "client_secret", "private_key", "scopes", "redirect_uri")
	o := &clients.OAuth{
		Issuer:       readOAuthTemplate(n, "issuer"),
		ClientID:     readOAuthTemplate(n, "client_id"),
		RedirectURI:  readOAuthTemplate(n, "redirect_uri"),
		ClientSecret: readOAuthSecret(n, "client_secret"),
		PrivateKey:   readOAuthSecret(n, "private_key"),
		Grant:        readGrant(n.Get("grant")),
		Scopes:       readScopes(n.Get("scopes")),
	}
	confidential := o.ClientSecret != "" || o.PrivateKey != ""
	switch {
	case o.Issuer == "":
		n.Failf(`"oauth" needs an "issuer", or the server would choose who is sent the credentials`)
	case strings.ContainsAny(o.Issuer, "@?#"):
		n.Get("issuer").Failf("oauth.issuer must be a URL with no user, query or fragment")
	case o.ClientSecret != "" && o.PrivateKey != "":
		n.Failf(`"oauth" has both "client_secret" and "private_key"`)
	case confidential && o.ClientID == "":
		n.Failf(`"oauth" has a secret or a key but no "client_id"`)
	case o.Grant == clients.ClientCredentials && !confidential:
		n.Failf(`the grant %s needs "client_secret" or "private_key"`, clients.ClientCredentials)
	}
	return o
}

func readOAuthTemplate(oauth document.Node, key string) string {
	template, err := vars.Own.ToTemplate(oauth.Get(key).Text())
	if err != nil {
		oauth.Get(key).Failf("oauth.%s: %v", key, err)
	}
	return template
}

// readOAuthSecret accepts only a variable, so that the lock can hold the template as it is written.
func readOAuthSecret(oauth document.Node, key string) string {
	template := readOAuthTemplate(oauth, key)
	if template == "" {
		return ""
	}
	if ref, ok := vars.SoleReference(template); !ok || ref.HasDefault {
		oauth.Get(key).Failf("oauth.%s must be one variable with no default, such as ${%s} or ${file:path}",
			key, strings.ToUpper(key))
	}
	return template
}

func readGrant(n document.Node) clients.Grant {
	grant := clients.Grant(n.Text())
	if grant == "" || grant == authorizationCode {
		return ""
	}
	if grant != clients.ClientCredentials {
		n.Failf("oauth.grant must be %s or %s", authorizationCode, clients.ClientCredentials)
	}
	return grant
}

// readScopes returns the scopes sorted, so that their order is no part of the launch.
func readScopes(n document.Node) []string {
	scopes := n.Texts()
	for _, scope := range scopes {
		if scope == "" || strings.ContainsAny(scope, " \t\r\n\"\\") || strings.Contains(scope, "${") {
			n.Failf("oauth.scopes: %q is not one scope, written out", scope)
		}
	}
	slices.Sort(scopes)
	return slices.Compact(scopes)
}

// applyOAuth makes the "oauth" of sentinel.yaml part of the launch of its
// server, wherever that is declared.
func (s *Server) applyOAuth() error {
	if s.oauth == nil {
		return nil
	}
	switch {
	case s.Declared.URL != "":
		s.Declared.OAuth = *s.oauth
		s.Identify()
	case s.Problem == nil:
		return fmt.Errorf(`%s: line %d: server %q has "oauth" but no url`, SettingsFile, s.OptionsLine(), s.Name)
	}
	return nil
}
