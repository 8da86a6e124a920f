//go:build manual

package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
)

// With the build tag manual, a program only writes its man pages and completions,
// as they lie under /usr/share, into the folder that it is given.
func init() {
	instead = func(root *cobra.Command) int {
		var errs []error
		in := func(folder, file string) string {
			errs = append(errs, os.MkdirAll(filepath.Join(os.Args[1], folder), 0o755))
			return filepath.Join(os.Args[1], folder, file)
		}
		root.DisableAutoGenTag = true
		header := &doc.GenManHeader{Section: "1", Source: "Flyball", Manual: "Flyball"}
		written := errors.Join(
			doc.GenManTree(root, header, in("man/man1", "")),
			root.GenBashCompletionFileV2(in("bash-completion/completions", root.Name()), true),
			root.GenZshCompletionFile(in("zsh/vendor-completions", "_"+root.Name())),
			root.GenFishCompletionFile(in("fish/vendor_completions.d", root.Name()+".fish"), true),
		)
		if err := errors.Join(append(errs, written)...); err != nil {
			fmt.Fprintln(os.Stderr, err)
			return 1
		}
		return 0
	}
}
