package condition

import (
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/flyball-control/flyball/maintain/monitor"
)

// Save writes a model's file in one step, so that a controller which watches the folder never reads half of it.
func Save(path string, m *monitor.Model) error {
	text, err := m.Encode()
	if err != nil {
		return err
	}
	return renameio.WriteFile(path, text, 0o644, renameio.WithTempDir(filepath.Dir(path)))
}
