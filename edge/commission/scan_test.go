package commission

import (
	"strings"
	"testing"
	"unicode"

	"github.com/pelletier/go-toml/v2"
	"pgregory.net/rapid"

	_ "github.com/flyball-control/flyball/internal/testkit" // seeds the property tests
)

func TestServersTextStaysText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.String().Draw(t, "text") + "\"\\\n\x1b[2J"
		var doc struct{ Node string }
		quoted := quote(text)
		err := toml.Unmarshal([]byte("node = "+quoted), &doc)
		if err != nil || doc.Node != text || strings.ContainsFunc(quoted, unicode.IsControl) {
			t.Fatalf("%q became %s and then %q: %v", text, quoted, doc.Node, err)
		}
	})
}
