package panel

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// echo returns a panel that answers each command with what it was.
func echo(statuses ...*Status) *Panel {
	p := &Panel{Feed: NewFeed(), Command: func(_ context.Context, c Command) Answer {
		return Answer{fmt.Sprintf("%s|%s|%s|%s", c.Action, c.Target, c.Reason, c.Who), c.Target == "no"}
	}}
	for _, status := range statuses {
		p.Post(status)
	}
	return p
}

// serve listens in a folder whose path is too long for a socket's address.
func serve(t *testing.T, p *Panel) Client {
	dir := filepath.Join(t.TempDir(), strings.Repeat("long", 40))
	if err := os.Mkdir(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	server, err := p.Serve(dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { server.Close() })
	return Client{dir}
}

func TestCommandsArriveUnderTheCallersAccount(t *testing.T) {
	client := serve(t, echo())
	got, err := client.Command(t.Context(), Command{
		Action: Mode,
		Target: "auto",
		Reason: "two\nlines \x1b[2J",
		Who:    "someone else",
	})
	if err != nil || !strings.HasPrefix(got, "mode|auto|two lines [2J|") ||
		!strings.Contains(got, fmt.Sprint("uid ", os.Getuid())) {
		t.Errorf("got %q, %v", got, err)
	}
	long := strings.Repeat("é", MaxText)
	got, err = client.Command(t.Context(), Command{Action: Stop, Reason: long})
	if err != nil || !strings.Contains(got, "|"+long[:MaxText]+"|") {
		t.Errorf("a wordy stop gave %q, %v", got, err)
	}
	for want, c := range map[string]Command{
		"shorten it": {Action: Reset, Reason: long}, "no action": {Action: "start"},
		"ack|no|": {Action: Ack, Target: "no"},
	} {
		if _, err := client.Command(t.Context(), c); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := client.Status(t.Context()); err == nil || !strings.Contains(err.Error(), "first scan") {
		t.Errorf("got %v", err)
	}
}

func TestAnyoneMayOnlyLookAndStop(t *testing.T) {
	client := serve(t, echo(&Status{Controller: "cip-1"}))
	control, public := filepath.Join(client.StateDir, controlSocket), filepath.Join(client.StateDir, publicSocket)
	for path, want := range map[string]os.FileMode{control: 0o660, public: 0o666} {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm() != want {
			t.Fatalf("%s: %v, %v", path, info, err)
		}
	}
	if err := os.Rename(public, control); err != nil { // the test's own account would get the other one
		t.Fatal(err)
	}
	status, err := client.Status(t.Context())
	_, stopErr := client.Command(t.Context(), Command{Action: Stop})
	if err != nil || stopErr != nil || status.Controller != "cip-1" {
		t.Errorf("%+v, %v, %v", status, err, stopErr)
	}
	for _, action := range []Action{Reset, Mode, Move, Ack, Shelve, Reload} {
		_, err := client.Command(t.Context(), Command{Action: action})
		if err == nil || !strings.Contains(err.Error(), "may only") {
			t.Errorf("%s: %v", action, err)
		}
	}
}
