// Package systemd_test checks the units with systemd's own tools.
package systemd_test
