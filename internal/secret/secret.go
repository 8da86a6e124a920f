// Package secret reads a password from a file, which keeps it out of site files, command lines and logs.
package secret

import (
	"bytes"
	"fmt"
	"os"
)

// Read returns the one line that a file holds.
func Read(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	password := bytes.TrimRight(data, "\r\n")
	switch {
	case err != nil:
		return nil, err
	case len(password) == 0:
		return nil, fmt.Errorf("%s is empty", path)
	case bytes.ContainsAny(password, "\r\n"):
		return nil, fmt.Errorf("%s has several lines", path)
	}
	return password, nil
}
