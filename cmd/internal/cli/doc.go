// Package cli holds what the two programs share: signals, exit statuses and the --set flag.
package cli
