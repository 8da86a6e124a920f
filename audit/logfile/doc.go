// Package logfile reads a log: a controller's state folder, an archive or a JSON Lines export.
package logfile
