package pin

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/sentinel/sentinel/engine/lock/lockfile"
	"github.com/sentinel/sentinel/internal/hint"
)

// images is the registry of container images. It asks the image's registry directly, with the credentials of Docker
// or Podman, because the container engine knows only what it has pulled, and only for its own platform.
type images struct{}

func (images) parse(l *CommandLine, spec argument) (request, string) {
	tagged, digest, _ := strings.Cut(spec.value, "@")
	r := request{argument: spec, name: tagged, digest: digest, exact: digest != ""}
	if colon := strings.LastIndex(tagged, ":"); colon > strings.LastIndex(tagged, "/") {
		r.name, r.constraint = tagged[:colon], tagged[colon+1:]
	}
	_, err := name.ParseReference(spec.value)
	neverPulled := l.options.last("--pull") == "never" || l.options.has("--rootfs")
	localName := strings.HasPrefix(r.name, "localhost/") || r.name == "sha256"
	if err != nil || (neverPulled || localName) && !r.exact {
		return request{}, "its image is not one that is pulled from a registry"
	}
	return r, ""
}

func (images) identify(r request) lockfile.Package {
	repository, _ := name.NewRepository(r.name) // parse has checked it
	return lockfile.Package{Ecosystem: lockfile.OCI, Name: repository.RepositoryStr()}
}

// format keeps the tag beside the digest. Engines ignore it there, but a later upgrade can follow it.
func (images) format(r request, p lockfile.Package) string {
	tagged, _, _ := strings.Cut(r.value, "@")
	return tagged + "@" + p.Integrity
}

func (images) orNewer(r request) request {
	r.digest = ""
	r.exact = false
	return r
}

func (i images) resolve(ctx context.Context, _ *CommandLine, r request, _ string) (lockfile.Package, time.Time, error) {
	p := i.identify(r)
	if r.exact {
		p.Integrity = r.digest // the engine checks what it pulls against the digest
		return p, time.Time{}, nil
	}
	digest, err := digestOf(ctx, r.name+":"+cmp.Or(r.constraint, name.DefaultTag))
	if err != nil {
		const advice = `check the name, and sign in with "docker login"; for an image that is built here, add --pull=never`
		return p, time.Time{}, hint.With(err, advice)
	}
	p.Integrity = digest
	return p, time.Time{}, nil
}

// digestOf returns the digest that a tag points to. For a multi-platform image, that is the digest of the index.
func digestOf(ctx context.Context, tagged string) (string, error) {
	tag, err := name.NewTag(tagged)
	if err != nil {
		return "", err
	}
	options := []remote.Option{remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain)}
	// A HEAD does not count against a limit on pulls, but not every registry answers it.
	if head, err := remote.Head(tag, options...); err == nil {
		return head.Digest.String(), nil
	}
	manifest, err := remote.Get(tag, options...)
	if err != nil {
		return "", err
	}
	return manifest.Digest.String(), nil
}
