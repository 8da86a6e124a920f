// Package logdb keeps histories in SQLite. A journal and an archive are the same kind of file.
package logdb
