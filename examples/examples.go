package examples

import (
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/flyball-control/flyball/internal/newfile"
	"github.com/flyball-control/flyball/plant"
)

// Templates has one folder for each template.
// One that is named like "cip-plc" has only the files that differ from "cip".
//
//go:embed cip cip-plc bulk tanks station well quadruple quadruple-nmp
var Templates embed.FS

// Options are what may be chosen when a template is written.
type Options struct {
	Circuit   string // empty keeps the template's
	Simulated bool
}

// Write copies a template into a folder and returns the path of its site file.
// If any of its files is there already, nothing is written.
func Write(template, dir string, options Options) (string, error) {
	template = strings.ToLower(template)
	names, _ := fs.Glob(Templates, "*") // the pattern is valid
	if !slices.Contains(names, template) {
		return "", fmt.Errorf("there is no template %q; choose one of: %s", template, strings.Join(names, ", "))
	}
	files := map[string][]byte{}
	base, _, _ := strings.Cut(template, "-")
	var sources []string
	for _, pattern := range []string{base + "/*.*", base + "/*/*", template + "/*.*"} {
		found, _ := fs.Glob(Templates, pattern)
		sources = append(sources, found...)
	}
	for _, source := range sources {
		_, name, _ := strings.Cut(source, "/")
		target := filepath.Join(dir, name)
		if _, err := os.Lstat(target); err == nil {
			return "", fmt.Errorf("%s exists, and is never overwritten; choose another folder", target)
		}
		var err error
		if files[name], err = Templates.ReadFile(source); err != nil {
			return "", err
		}
	}
	if options.Circuit != "" {
		description, err := plant.Parse("plant.toml", files["plant.toml"])
		if err != nil {
			return "", err
		}
		p, err := description.Circuit(options.Circuit)
		if err != nil {
			return "", err
		}
		files["site.toml"] = set(files["site.toml"], "circuit", strconv.Quote(p.Circuit))
	}
	files["site.toml"] = set(files["site.toml"], "simulated", strconv.FormatBool(options.Simulated))

	for name, text := range files {
		if err := newfile.Write(filepath.Join(dir, name), text, 0o644); err != nil {
			return "", err
		}
	}
	return filepath.Join(dir, "site.toml"), nil
}

// set replaces the value of a top-level key, leaving its comment in the same column.
func set(text []byte, key, value string) []byte {
	return regexp.MustCompile(`(?m)^`+key+` = \S+ +`).ReplaceAllFunc(text, func(old []byte) []byte {
		return fmt.Appendf(nil, "%-*s ", len(old)-1, key+" = "+value)
	})
}

// Coordination has scenarios for flyball coord learn, as coordination/NAME.toml.
//
//go:embed coordination
var Coordination embed.FS
