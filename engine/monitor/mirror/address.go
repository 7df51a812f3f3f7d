package mirror

import (
	"crypto/sha256"
	"net/url"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"

	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
	"github.com/sentinel/sentinel/engine/internal/network"
)

// Address is a digest that identifies a URL or a release of a package, however either is spelled.
type Address [16]byte

func addressOf(parts ...string) Address {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return Address(sum[:])
}

// Address returns the address of the remote's URL.
func (r Remote) Address() Address {
	u, err := url.Parse(r.URL)
	if err != nil || !network.IsHTTP(u) {
		return addressOf("url", r.URL)
	}
	defaultPort := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	host := strings.TrimSuffix(strings.ToLower(u.Host), defaultPort)
	return addressOf("url", u.Scheme, host, strings.TrimSuffix(u.Path, "/"), u.RawQuery)
}

var pythonSeparators = lazyregexp.New(`[-_.]+`)

// Address returns the address of the release. An image with a digest is known by the digest alone.
func (p Package) Address() Address {
	switch p.Type {
	case "pypi":
		p.Identifier = pythonSeparators.ReplaceAllString(strings.ToLower(p.Identifier), "-")
	case "oci":
		if _, digest, ok := strings.Cut(p.Identifier, "@"); ok {
			return addressOf(p.Type, digest)
		}
		var options []name.Option
		if p.Version != "" { // older records keep the tag apart
			options = append(options, name.WithDefaultTag(p.Version))
		}
		if image, err := name.ParseReference(p.Identifier, options...); err == nil {
			return addressOf(p.Type, image.Name())
		}
	}
	return addressOf(p.Type, p.Identifier, p.Version)
}

func (s Server) addresses() []Address {
	var all []Address
	for _, r := range s.Remotes {
		all = append(all, r.Address())
	}
	for _, p := range s.Packages {
		all = append(all, p.Address())
	}
	return all
}
