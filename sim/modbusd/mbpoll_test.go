package modbusd

import (
	"net"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/flyball-control/flyball/fieldbus/modbus"
	"github.com/flyball-control/flyball/internal/testkit/peer"
)

func TestMbpoll(t *testing.T) {
	mbpoll := peer.Program(t, "mbpoll")
	for _, kind := range []modbus.Kind{modbus.RTU, modbus.TCP} {
		e, coupler, drive := newEndpoint(t, kind), newPlant(), newPlant()
		e = serve(t, coupler.behind(couplerAt(e)), drive.behind(driveAt(e))).Endpoint()
		where := []string{"-m", "rtu", "-b", "115200", "-P", "even", e.Line.Path}
		if host, port, err := net.SplitHostPort(e.Address); err == nil {
			where = []string{"-m", "tcp", "-p", port, host}
		}
		for _, c := range []struct{ options, values, want string }{
			{"-a 1 -t 3:hex -r 0 -c 9", "", "[0]: 0x2AA8 [1]: 0x0000 [2]: 0x0000 [3]: 0x0000 [4]: 0x7FF8"},
			{"-a 1 -t 1 -r 0 -c 4", "", "[0]: 0 [1]: 0 [2]: 1 [3]: 0"},
			{"-a 1 -t 4 -r 8209", "", "[8209]: 750"},
			{"-a 1 -t 4 -r 0", "16384 0", "Written 2"},
			{"-a 1 -t 0 -r 1", "0 1", "Written 2"},
			{"-a 1 -t 0 -r 514", "", "[514]: 1"},
			{"-a 2 -t 3:float -r 10", "", "[10]: 100"},
			{"-a 2 -t 3 -r 12 -c 2", "", "[12]: 0 [13]: 20000"},
			{"-a 2 -t 4:hex -r 5", "", "[5]: 0x0200"},
			{"-a 2 -t 4 -r 6", "", "Illegal data address"},
			{"-a 2 -t 4 -r 7", "600", "Written 1"},
			{"-a 2 -t 0 -r 9", "1", "Written 1"},
		} {
			args := slices.Concat(strings.Fields("-0 -1 -o 10 "+c.options), where, strings.Fields(c.values))
			out, err := exec.CommandContext(t.Context(), mbpoll, args...).CombinedOutput()
			if !strings.Contains(strings.Join(strings.Fields(string(out)), " "), c.want) {
				t.Fatalf("mbpoll %v: %v; want %q in\n%s", args, err, c.want, out)
			}
		}
		if !coupler.has(pumpOn...) || !drive.has(pumpOn...) {
			t.Errorf("on %v the plants got %v and %v", kind, coupler.outputs, drive.outputs)
		}
	}
}
