package site_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/edge/site"
	"github.com/flyball-control/flyball/edge/site/sitetest"
)

// rewrite changes a file in place.
func rewrite(t *testing.T, path string, change func(string) string) {
	t.Helper()
	text, err := os.ReadFile(path)
	if err == nil {
		err = os.WriteFile(path, []byte(change(string(text))), 0o644)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestTemplateIsWiredAsDocumented(t *testing.T) {
	s := sitetest.Load(t)
	c := s.Control
	got := fmt.Sprint(c.Level, c.Speed, c.Power, c.Request, c.Interlocks, c.PolicyNeeds, s.Outputs)
	if want := "[0] [1 2] [3 4] 6 [5 7 8] [3 4] {[0 1] [2 3] [4]}"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if want := (audit.Input{Tag: "return_power", Unit: "kW", Role: audit.Power, Of: "return"}); s.Inputs[4] != want || s.Simulated {
		t.Errorf("got %+v, simulated %v", s.Inputs[4], s.Simulated)
	}
}

func TestMistakesNameTheirFileLineAndRemedy(t *testing.T) {
	for _, c := range []struct{ file, old, new, want string }{
		{"site.toml", `profile = "wago"`, `profil = "wago"`, "use one of: url, profile, unit"},
		{"site.toml", `address = 6, range`, `addr = 6, range`, "use one of: device, area, address"},
		{"site.toml", `"input-word", address = 0,`, `"input-word",`, "address: missing"},
		{"site.toml", `level = "level"`, `level = "levl"`, "there is no input-word tag levl; add"},
		{"site.toml", `request = "run_switch"`, `request = "valve_open"`, "there is no input-bit tag valve_open"},
		{"site.toml", `"output-word", address = 1`, `"output-word", address = 0`, "overlaps supply_command"},
		{"site.toml", `"output-word", address = 1`, `"output-word", address = 2`, "tags.return_command.address"},
		{"site.toml", `"input-word", address = 0`, `"input-word", address = 40001`, "tags.level.address"},
		{"site.toml", `command = "return_command"`, `command = "supply_command"`, "already used by movers.supply.command"},
		{"site.toml", `range = [0, 300]`, `range = [300, 0]`, "reversed; write the low end first: [0, 300]"},
		{"site.toml", `range = [0, 300]`, `range = [0, 100]`, "give the sensor's range in litres"},
		{"site.toml", `unit = "L"`, `unit = "m3"`, `write unit = "L"`},
		{"site.toml", `"output-word", address = 0, range = [0, 1]`, `"output-word", address = 0, range = [0, 50]`, "a fraction of full speed"},
		{"site.toml", `circuit = "storage"`, `circuit = "storge"`, "choose one of: storage, mixing, uht"},
		{"site.toml", `mode = "auto"`, `mode = "automatic"`, `use "auto" or "fallback"`},
		{"site.toml", `simulated = false`, `simulated = "no"`, "write true or false"},
		{"site.toml", `timeout = "500ms"`, `timeout = "500"`, "give a time with its unit"},
		{"site.toml", `watchdog = "4s"`, `watchdog = "0s"`, `from "2s" to "5s"`},
		{"site.toml", `"750-455", `, `"750-999", `, "devices.io.rail"},
		{"site.toml", `"rtu://tty?baud=115200`, `"rtu://tty?baud=1200`, "raise the baud rate"},
		{"site.toml", `name = "cip-1"`, `name = "a/#"`, "cannot name a controller"},
		{"site.toml", `policy = "policy.json"`, `policy = "plant.toml"`, "make one with flyball train"},
		{"site.toml", `plant = "plant.toml"`, `plant = "plnt.toml"`, "give the plant file's path"},
		{"plant.toml", `limits = [1.5, 3.0]`, `limits = [3.0, 1.5]`, "reversed"},
		{"plant.toml", `limits = [1.5, 3.0]`, `limits = [1.8, 2.5]`, "widen the limits or lower envelope.gain"},
		{"plant.toml", `return = { gain = 4.2`, `return = { gain = 3.2`, `on circuit uht, nothing can prevent "tank high"`},
	} {
		path, line := sitetest.Write(t), 0
		file := filepath.Join(filepath.Dir(path), c.file)
		rewrite(t, file, func(text string) string {
			before, after, _ := strings.Cut(text, c.old)
			line = 1 + strings.Count(before, "\n")
			return before + c.new + after
		})
		_, err := site.Load(path, nil)
		if err == nil || !strings.HasPrefix(err.Error(), fmt.Sprintf("%s:%d: ", file, line)) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v; want line %d and %q", c.new, err, line, c.want)
		}
	}
}

func TestPolicyMustHaveItsSignals(t *testing.T) {
	path := sitetest.Write(t)
	if _, err := site.Load(path, []string{"movers.return.power="}); err == nil || !strings.Contains(err.Error(), "relies on drive power") {
		t.Errorf("got %v", err)
	}
	if s, err := site.Load(path, []string{"movers.return.power=", "mode=fallback"}); err != nil || s.HasPower() {
		t.Errorf("in fallback mode: %v", err)
	}
}

func TestOverrides(t *testing.T) {
	s := sitetest.Load(t, "devices.io.url=rtu:///dev/x?baud=19200&parity=odd", "devices.io.echo=true", "name=123", `circuit="UHT"`,
		"state_dir=a \"b\"\nc", "mqtt.url=tcp://me:secret@127.0.0.1:1883", "panel.listen=")
	d := s.Device
	if d.Line.Path != "/dev/x" || !d.Echo || d.Unit != 1 || d.Watchdog != 4*time.Second || s.Name != "123" || s.Control.Plant.Circuit != "uht" || filepath.Base(s.StateDir) != "a \"b\"\nc" {
		t.Errorf("got %+v", s)
	}
	if strings.Contains(s.Effective, "secret") || !strings.Contains(s.Effective, "baud=19200") {
		t.Errorf("the effective configuration is\n%s", s.Effective)
	}

	path := sitetest.Write(t)
	for setting, want := range map[string]string{
		"mode":              "write KEY=VALUE",
		"mod=auto":          `--set mod: unknown key "mod"`,
		"simulated=yes":     "--set simulated: simulated: wrong kind of value; write true or false",
		"devices.io.unit=0": "--set devices.io.unit: devices.io.unit: 0 is out of range",
	} {
		if _, err := site.Load(path, []string{setting}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("--set %s: got %v, want %q", setting, err, want)
		}
	}
}

func TestFilesAsWindowsSavesThem(t *testing.T) {
	want := sitetest.Load(t)
	for name, change := range map[string]func(string) string{
		"CRLF and a byte order mark": func(text string) string { return "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n") },
		"UTF-16": func(text string) string {
			var b []byte
			for _, unit := range utf16.Encode([]rune("\uFEFF" + text)) {
				b = append(b, byte(unit), byte(unit>>8))
			}
			return string(b)
		},
	} {
		path := sitetest.Write(t)
		rewrite(t, path, change)
		rewrite(t, filepath.Join(filepath.Dir(path), "plant.toml"), change)
		got, err := site.Load(path, nil)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if diff := cmp.Diff(want.Control, got.Control) + cmp.Diff(want.Effective, got.Effective); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}
