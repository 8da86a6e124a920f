package registry

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"

	"github.com/flyball-control/flyball/plant"
)

// TrainingPath returns where a training keeps its files, but for their extensions, once it is sure that it can
// write there. The identity and the plants are all that decides the outcome. They are hashed into the name,
// so another training neither resumes the files nor replaces them.
func (r Registry) TrainingPath(identity []byte, plants []*plant.Plant) (string, error) {
	identity = slices.Clone(identity)
	for _, p := range plants {
		identity = append(identity, p.Fingerprint()...)
	}
	dir := filepath.Dir(string(r))
	path := filepath.Join(dir, "training-"+Short(Hash(identity)))
	// Minutes of training should not end in a folder that cannot be written.
	probe, err := renameio.NewPendingFile(path, renameio.WithTempDir(dir))
	if err != nil {
		return "", fmt.Errorf("%w; set policy to a path in a folder that you can write", err)
	}
	return path, probe.Cleanup()
}
