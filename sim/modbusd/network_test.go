package modbusd

import (
	"net"
	"testing"
)

func TestOnlyLoopbackIsServedUnlessAsked(t *testing.T) {
	for address, allowed := range map[string]bool{"127.0.0.2": true, "::1": true, "0.0.0.0": false, "::": false, "192.0.2.10": false, "": false} {
		if err := checkReach(net.ParseIP(address), false); (err == nil) != allowed {
			t.Errorf("%q gives %v", address, err)
		}
		must(t, checkReach(net.ParseIP(address), true))
	}
}
