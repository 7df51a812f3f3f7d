// Package network classifies addresses, so that a URL from outside cannot lead Sentinel into the user's own network
// (see [ZoneOf]). It also keeps URLs out of errors.
package network

import (
	"errors"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// Zone is how far inside the user's own network an address lies.
type Zone uint8

// The zones, from the outside in.
const (
	Public   Zone = iota
	Reserved      // for documentation, for a tunnel or for later: no public host has it
	Private       // loopback too
	Special       // link-local, where clouds keep credentials, and what is no host at all
)

// The standard library takes all of these for global.
var (
	reserved = prefixes(
		"192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24", "2001:db8::/32", "3fff::/20", // documentation
		"192.88.99.0/24", // 6to4 relays
		"2001::/23",      // protocol assignments
	)
	private = prefixes(
		"100.64.0.0/10",  // carrier-grade NAT
		"198.18.0.0/15",  // benchmarking
		"fec0::/10",      // site-local
		"64:ff9b:1::/48", // local NAT64
	)
	special = prefixes(
		"0.0.0.0/8",        // "this network"
		"168.63.129.16/32", // Azure's platform services
		"192.0.0.0/24",     // protocol assignments
		"240.0.0.0/4",      // future use
		"::/96",            // IPv4-compatible
		"2001::/32",        // Teredo
	)

	global6   = netip.MustParsePrefix("2000::/3")
	nat64     = netip.MustParsePrefix("64:ff9b::/96")
	sixToFour = netip.MustParsePrefix("2002::/16")
)

func prefixes(texts ...string) (all []netip.Prefix) {
	for _, text := range texts {
		all = append(all, netip.MustParsePrefix(text))
	}
	return all
}

// ZoneOf returns the zone of an address. An IPv4 address that is embedded in an IPv6 one counts as itself.
func ZoneOf(addr netip.Addr) Zone {
	addr = addr.Unmap().WithZone("")
	holds := func(p netip.Prefix) bool { return p.Contains(addr) }
	switch bytes := addr.As16(); {
	case holds(nat64):
		return ZoneOf(netip.AddrFrom4([4]byte(bytes[12:])))
	case holds(sixToFour):
		return max(Reserved, ZoneOf(netip.AddrFrom4([4]byte(bytes[2:6]))))
	case addr.IsLoopback(), addr.IsPrivate(), slices.ContainsFunc(private, holds):
		return Private
	case !addr.IsGlobalUnicast(), slices.ContainsFunc(special, holds):
		return Special
	case addr.Is6() && !holds(global6), slices.ContainsFunc(reserved, holds):
		return Reserved
	default:
		return Public
	}
}

// IsLoopback reports whether a URL's host is this machine, by its spelling alone.
func IsLoopback(host string) bool {
	addr, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || (err == nil && addr.IsLoopback())
}

// WithoutURL drops the URL from an error, since it can hold a secret.
func WithoutURL(err error) error {
	if inner, ok := errors.AsType[*url.Error](err); ok {
		return inner.Err
	}
	return err
}

// IsHTTP reports whether a URL can be fetched.
func IsHTTP(u *url.URL) bool { return (u.Scheme == "https" || u.Scheme == "http") && u.Host != "" }
