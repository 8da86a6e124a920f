// Package backup carries a site from one box to its replacement.
//
// A backup is a ZIP file of all that a controller needs and cannot make for itself. It leaves out the journal and the
// signing key: two boxes with one key would sign conflicting histories, so a replacement makes its own.
package backup
