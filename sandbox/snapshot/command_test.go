package snapshot

import (
	"testing"

	"conduct/sandbox"
)

func TestOnlyALocalOnlyRunClosesTheHostsLoopback(t *testing.T) {
	for _, c := range []struct{ localOnly, network, wantNoNetwork, wantLoopback bool }{
		{network: true, wantLoopback: true},
		{wantNoNetwork: true, wantLoopback: true},
		{localOnly: true, wantNoNetwork: true},
		{localOnly: true, network: true, wantNoNetwork: true},
	} {
		policy := sandbox.Policy{NoNetwork: c.localOnly}
		Command{Network: c.network}.setNetwork(&policy)
		if policy.NoNetwork != c.wantNoNetwork || policy.HostLoopback != c.wantLoopback {
			t.Errorf("%+v: got NoNetwork %t and HostLoopback %t", c, policy.NoNetwork, policy.HostLoopback)
		}
	}
}
