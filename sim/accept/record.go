package accept

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"html/template"
	"slices"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"github.com/flyball-control/flyball/edge/site"
)

//go:embed record.html
var recordText string

// Record is the printable result of a scenario.
type Record struct {
	Site       *site.Site
	Scenario   *Scenario
	Outcomes   []Outcome
	Began      time.Time
	Who, Build string
}

// Failed counts the tests that did not pass.
func (r *Record) Failed() (n int) {
	for _, o := range r.Outcomes {
		if !o.Passed {
			n++
		}
	}
	return n
}

// Untested returns the site's interlocks that no test expects to trip it.
func (r *Record) Untested() (texts []string) {
	for _, interlock := range r.Site.Control.Interlocks {
		if !slices.ContainsFunc(r.Outcomes, func(o Outcome) bool {
			quoted := fmt.Sprintf("%q", "interlock "+interlock.Unmet())
			return o.Passed && strings.Contains(o.Observed, strings.TrimSuffix(quoted, `"`))
		}) {
			texts = append(texts, interlock.Text)
		}
	}
	return texts
}

// Write replaces the record's file.
func (r *Record) Write(path string) error {
	page, err := template.New("").Funcs(template.FuncMap{
		"hash": func(text any) string { return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%s", text))) },
	}).Parse(recordText)
	var text bytes.Buffer
	if err == nil {
		err = page.Execute(&text, r)
	}
	if err != nil {
		return err
	}
	return renameio.WriteFile(path, text.Bytes(), 0o644)
}
