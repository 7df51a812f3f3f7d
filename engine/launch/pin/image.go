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

// images asks the registry, with the credentials of Docker or Podman. The
// engine knows only what it has pulled, for its own platform.
type images struct{}

func (images) parse(l *Launch, spec word) (request, string) {
	tagged, digest, _ := strings.Cut(spec.value, "@")
	r := request{word: spec, name: tagged, digest: digest, exact: digest != ""}
	if colon := strings.LastIndex(tagged, ":"); colon > strings.LastIndex(tagged, "/") {
		r.name, r.want = tagged[:colon], tagged[colon+1:]
	}
	_, err := name.ParseReference(spec.value)
	local := l.options.last("--pull") == "never" || l.options.has("--rootfs") || strings.HasPrefix(r.name, "localhost/") || r.name == "sha256"
	if err != nil || local && !r.exact {
		return request{}, "its image is not one that is pulled from a registry"
	}
	return r, ""
}

func (images) identify(r request) lockfile.Package {
	repository, _ := name.NewRepository(r.name) // parse has checked it
	return lockfile.Package{Ecosystem: lockfile.OCI, Name: repository.RepositoryStr()}
}

// spell keeps the tag, which engines ignore beside a digest, for onward to follow.
func (images) spell(r request, p lockfile.Package) string {
	tagged, _, _ := strings.Cut(r.value, "@")
	return tagged + "@" + p.Integrity
}

func (images) onward(r request) request {
	r.digest, r.exact = "", false
	return r
}

func (i images) resolve(ctx context.Context, _ *Launch, r request, _ string) (lockfile.Package, time.Time, error) {
	p := i.identify(r)
	if p.Integrity = r.digest; r.exact {
		return p, time.Time{}, nil // the engine checks what it pulls against the digest
	}
	var err error
	if p.Integrity, err = digestOf(ctx, r.name+":"+cmp.Or(r.want, name.DefaultTag)); err != nil {
		err = hint.With(err, `check the name, and sign in with "docker login"; for an image that is built here, add --pull=never`)
	}
	return p, time.Time{}, err
}

// digestOf returns the digest of what a tag names: for several platforms, their index.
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
