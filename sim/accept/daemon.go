package accept

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// FindDaemon returns the path and the version of flyballd. It prefers the one that was installed with this program.
func FindDaemon() (path, version string, err error) {
	own, _ := os.Executable() // without it, only the path is searched
	path, err = exec.LookPath(filepath.Join(filepath.Dir(own), "flyballd"))
	if err != nil {
		path, err = exec.LookPath("flyballd")
	}
	if err != nil {
		return "", "", errors.New("flyballd is neither beside this program nor on the PATH; " +
			"install it, from a clone with: go install ./cmd/flyballd")
	}
	printed, err := exec.Command(path, "--version").Output()
	if err != nil {
		return "", "", fmt.Errorf("%s: %w", path, err)
	}
	return path, strings.TrimSpace(string(printed)), nil
}
