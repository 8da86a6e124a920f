package main

import (
	"fmt"
	"log/slog"
	"strings"

	systemd "github.com/coreos/go-systemd/v22/daemon"

	"github.com/flyball-control/flyball/edge/panel"
)

// notifier returns what tells systemd of each completed scan. Nothing else feeds its watchdog.
// Without systemd it does nothing.
func notifier(log *slog.Logger) func(*panel.Status) {
	said := ""
	warned := false
	return func(s *panel.Status) {
		lines := []string{systemd.SdNotifyWatchdog}
		if said == "" {
			lines = append(lines, systemd.SdNotifyReady)
		}
		status := strings.TrimSuffix(fmt.Sprintf("STATUS=%s in mode %s: %s", s.State, s.Mode, s.Trip), ": ")
		if status != said {
			lines = append(lines, status)
		}
		if _, err := systemd.SdNotify(false, strings.Join(lines, "\n")); err == nil {
			said = status
		} else if !warned {
			warned = true
			go log.Warn("systemd cannot be told of scans", "error", err) // a blocked log must not stop later ones
		}
	}
}
