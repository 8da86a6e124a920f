package backup_test

import (
	"fmt"
	"path/filepath"

	"github.com/flyball-control/flyball/edge"
	"github.com/flyball-control/flyball/edge/backup"
	"github.com/flyball-control/flyball/edge/site"
	"github.com/flyball-control/flyball/internal/testkit/rehearsal"
)

func Example() {
	dir, remove := rehearsal.Folder()
	defer remove()
	path := filepath.Join(dir, "cip-1.zip")
	_, _, err := backup.Write(rehearsal.Must(site.Load("../../examples/cip/site.toml", nil)), path)
	rehearsal.Check(err)
	manifest, _, err := backup.Restore(path, filepath.Join(dir, "new"), "root", "the old box failed")
	rehearsal.Check(err)
	fmt.Println(edge.CheckIdle(rehearsal.Must(site.Load(filepath.Join(dir, "new", manifest.Site), nil))))
	// Output:
	// the controller is tripped; start flyballd, see flyball status, and reset it
}
