package plc_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/flyball-control/flyball/fieldbus/opcua"
)

func TestAScanIsOneSenseAndOneDrive(t *testing.T) {
	for _, security := range []opcua.Security{opcua.SignAndEncrypt, opcua.Sign, opcua.None} {
		t.Run(security.String(), func(t *testing.T) {
			p, cfg := &plant{inputs: []float64{1, -3, 42.5}}, washer()
			cfg.Security = security
			cfg, _ = serve(t, cfg, p, nil)
			client := connect(t, cfg)
			must(t, read(t, client, 1, -3, 42.5))
			must(t, client.Write([]float64{1, 1e6, 12.5}))
			must(t, client.WriteSafe())
			if diff := cmp.Diff([][]float64{{1, 32767, 12.5}, {0, 0, 0}}, p.history()); diff != "" {
				t.Error(diff)
			}
			if p.senses != 1 {
				t.Errorf("%d calls of Sense", p.senses)
			}
		})
	}
}
