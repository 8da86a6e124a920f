package examples_test

import (
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/flyball-control/flyball/examples"
)

func Example() {
	dir, err := os.MkdirTemp("", "")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	path, err := examples.Write("cip", dir, examples.Options{Circuit: "mixing"})
	fmt.Println(filepath.Base(path), err)
	// Output:
	// site.toml <nil>
}
