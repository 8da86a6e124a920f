// Package site reads site.toml: which plant, circuit and policy a controller
// runs, and how the plant's signals are wired. It touches no device, and every
// mistake that it finds is reported with the file, the line and the remedy.
package site
