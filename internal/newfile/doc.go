// Package newfile writes files that must never take the place of another.
package newfile
