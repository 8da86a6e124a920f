package main

import (
	"net"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/rogpeppe/go-internal/testscript"
)

// TestReleasedFiles opens samples of every format that a release has stored. See testdata/released/README.md.
func TestReleasedFiles(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir:   "testdata/released",
		Cmds:  map[string]func(*testscript.TestScript, bool, []string){"status": status, "await": await},
		Setup: unpackSamples,
	})
}

func unpackSamples(env *testscript.Env) error {
	for _, name := range []string{"PORT", "BROKER"} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		defer listener.Close() // held until both are chosen, so that they differ
		env.Setenv(name, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	}
	compressed, err := os.ReadFile("testdata/released/samples.tar.zst")
	if err != nil {
		return err
	}
	samples, err := zstd.DecodeTo(nil, compressed)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(env.WorkDir, "samples.tar"), samples, 0o600)
}
