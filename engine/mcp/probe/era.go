package probe

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/mcp/wire"
)

// eraOf tells the server's era from its reply to server/discover. An error means that the server is modern but cannot
// be used, so there is no falling back to initialize.
func eraOf(discovered reply) (surface.Era, error) {
	offered := discovered.result.Get("supportedVersions")
	if refusal, ok := errors.AsType[*wire.Error](discovered.err); ok {
		switch refusal.Code {
		case wire.HeaderMismatch, wire.CapabilityNeeded:
			return "", discovered.err
		case wire.UnsupportedVersion:
			data, _ := tree.Parse(refusal.Data) // data that does not parse offers nothing
			offered = data.Get("supported")
		}
	}
	offers := func(versions ...string) bool {
		return slices.ContainsFunc(offered.Items(), func(v *tree.Value) bool {
			return slices.Contains(versions, v.Text())
		})
	}
	switch {
	case offers(wire.ModernVersion):
		return surface.Modern, discovered.err
	case len(offered.Items()) > 0 && !offers(wire.LegacyVersions...):
		return "", fmt.Errorf("the server speaks only revisions %s, which Sentinel does not", offered)
	default:
		return surface.Legacy, nil
	}
}

// readModern reads the surface of a server that has answered server/discover.
func (p *prober) readModern(ctx context.Context, discovered reply) (surface.Surface, error) {
	handshake, err := discovered.handshake()
	if err != nil {
		return surface.Surface{}, err
	}
	handshake.ProtocolVersion = wire.ModernVersion
	p.session.handshake = handshake
	return p.session.readSurface(ctx, p.opts.Resources)
}

// readLegacy takes the reply to initialize, finishes the handshake and reads the surface.
func (p *prober) readLegacy(ctx context.Context, initialized reply) (surface.Surface, error) {
	if initialized.err != nil {
		return surface.Surface{}, initialized.err
	}
	handshake, err := initialized.handshake()
	if err != nil {
		return surface.Surface{}, err
	}
	version := handshake.ProtocolVersion
	if !slices.Contains(wire.LegacyVersions, version) {
		return surface.Surface{}, fmt.Errorf("initialize: the server speaks revision %q, which Sentinel does not", version)
	}
	p.initialized = true
	p.session.handshake = handshake
	p.session.discoverErr = p.discoverErr
	p.session.conn.SetVersion(version)
	if err := p.session.conn.Notify(ctx, "notifications/initialized"); err != nil {
		return surface.Surface{}, fmt.Errorf("notifications/initialized: %w", err)
	}
	return p.session.readSurface(ctx, p.opts.Resources)
}

// withDiscoverErr adds to a refusal of initialize how server/discover had failed. If the server is a modern one in
// trouble, that first failure is the real cause. Any other error is returned as it is.
func (p *prober) withDiscoverErr(err error) error {
	if !isRefusal(err) || p.discoverErr == nil || isMethodNotFound(p.discoverErr) {
		return err
	}
	return fmt.Errorf("%s; %w", p.discoverErr.Error(), err)
}

// isRefusal reports whether err is a JSON-RPC error from the server.
func isRefusal(err error) bool { return errors.As(err, new(*wire.Error)) }

func isMethodNotFound(err error) bool {
	refusal, ok := errors.AsType[*wire.Error](err)
	return ok && refusal.Code == wire.MethodNotFound
}
