// Flyballd is the controller. It scans a site's plant once a second until it is told to end.
package main
