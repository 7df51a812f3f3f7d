package project

import (
	"fmt"
	"slices"
	"strconv"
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
	template := func(key string) string {
		text, err := vars.Own.ToTemplate(n.Get(key).Text())
		if err != nil {
			n.Get(key).Failf("oauth.%s: %v", key, err)
		}
		return text
	}
	secret := func(key string) string {
		text := template(key)
		if refs := vars.References(text); text != "" && (len(refs) != 1 || refs[0].HasDefault || refs[0].String() != text) {
			n.Get(key).Failf("oauth.%s must be one variable with no default, such as ${%s} or ${file:path}", key, strings.ToUpper(key))
		}
		return text
	}
	o := &clients.OAuth{
		Issuer: template("issuer"), ClientID: template("client_id"), RedirectURI: template("redirect_uri"),
		ClientSecret: secret("client_secret"), PrivateKey: secret("private_key"), Scopes: n.Get("scopes").Texts(),
	}
	switch grant := n.Get("grant"); grant.Text() {
	case "", authorizationCode:
	case string(clients.ClientCredentials):
		o.Grant = clients.ClientCredentials
	default:
		grant.Failf("oauth.grant must be %s or %s", authorizationCode, clients.ClientCredentials)
	}
	for _, scope := range o.Scopes {
		if scope == "" || strings.ContainsAny(scope, " \t\r\n\"\\") || strings.Contains(scope, "${") {
			n.Get("scopes").Failf("oauth.scopes: %s is not one scope, written out", strconv.Quote(scope))
		}
	}
	o.Scopes = slices.Compact(slices.Sorted(slices.Values(o.Scopes)))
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

// applyOAuth makes the "oauth" of sentinel.yaml part of the launch of its
// server, wherever that is declared.
func (s *Server) applyOAuth() error {
	switch {
	case s.oauth == nil:
	case s.Declared.URL != "":
		s.Declared.OAuth = *s.oauth
		s.Identify()
	case s.Problem == nil:
		return fmt.Errorf(`%s: line %d: server %q has "oauth" but no url`, SettingsFile, s.line, s.Name)
	}
	return nil
}

// oauth returns the settings of a sign-in with their variables filled in.
func (e *expander) oauth(o clients.OAuth) clients.OAuth {
	secret := func(template string) string {
		value := e.text(template)
		e.noteSecret(value)
		// CI gives a fork an empty string for each secret.
		if template != "" && value == "" && e.err() == nil {
			e.unread = fmt.Errorf("%s is empty", template)
		}
		return value
	}
	o.Issuer = e.text(o.Issuer)
	o.ClientID = e.text(o.ClientID)
	o.ClientSecret = secret(o.ClientSecret)
	o.PrivateKey = secret(o.PrivateKey)
	o.RedirectURI = e.text(o.RedirectURI)
	return o
}
