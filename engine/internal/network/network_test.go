package network

import (
	"net/netip"
	"strings"
	"testing"
)

func TestZones(t *testing.T) {
	for want, addresses := range map[Zone]string{
		Public:   "1.1.1.1 172.32.0.1 100.128.0.1 2606:4700::1 ::ffff:8.8.8.8 64:ff9b::808:808",
		Reserved: "203.0.113.1 2001:db8::1 64:ff9b::203.0.113.1 2002:808:808:: 4000::1",
		Private: `127.8.8.8 10.0.0.1 172.16.0.1 192.168.1.1 100.100.100.200 198.18.0.1
			::1 fd00:ec2::254 fec0::1 ::ffff:127.0.0.1 64:ff9b::a00:1 64:ff9b:1::1 2002:7f00:1::`,
		Special: "0.0.0.0 0.1.2.3 169.254.169.254 168.63.129.16 224.0.0.1 255.255.255.255 " +
			":: fe80::1%eth0 ff02::1 ::10.0.0.1 2001::1",
	} {
		for address := range strings.FieldsSeq(addresses) {
			if got := ZoneOf(netip.MustParseAddr(address)); got != want {
				t.Errorf("%s is in zone %d, want %d", address, got, want)
			}
		}
	}
}
