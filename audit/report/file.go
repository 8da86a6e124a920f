package report

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/flyball-control/flyball/audit/logfile"
)

// WriteFile is Write from the path of a log to the path of a page, which it replaces atomically or not at all.
func WriteFile(path, logPath string, keyPaths ...string) (*Summary, error) {
	if err := checkTarget(path, append([]string{logPath}, keyPaths...)); err != nil {
		return nil, err
	}
	log, err := logfile.Open(logPath)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(0o666), renameio.WithExistingPermissions())
	if err != nil {
		return nil, fmt.Errorf("cannot write %s; choose a folder that exists and is writable: %w", path, err)
	}
	defer file.Cleanup() //nolint:errcheck // a temporary file that stays behind does no harm

	buffer := bufio.NewWriter(file)
	summary, err := Write(buffer, log, keyPaths...)
	if err != nil {
		return nil, err
	}
	if err = buffer.Flush(); err == nil {
		err = file.CloseAtomicallyReplace()
	}
	if err != nil {
		return nil, fmt.Errorf("writing %s: %w", path, err)
	}
	return summary, nil
}

// checkTarget keeps the page off the evidence. The rule on the name also
// covers what lies inside a state folder or beside a database, or is yet to be made there.
func checkTarget(path string, inputs []string) error {
	if ext := strings.ToLower(filepath.Ext(path)); ext != ".html" && ext != ".htm" {
		return fmt.Errorf("%s could be a log or a key; give the report a name that ends in .html", path)
	}
	if target, err := os.Stat(path); err == nil {
		for _, input := range inputs {
			if info, err := os.Stat(input); err == nil && os.SameFile(target, info) {
				return fmt.Errorf("%s is the input %s; give the report another name", path, input)
			}
		}
	}
	return nil
}
