package tomlfile

import (
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

var (
	identifier = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_]{0,63}$`)
	dottedKey  = regexp.MustCompile(`^[\w-]+(\.[\w-]+)*$`)
)

// keyLines maps every key and table of a valid document to its first line.
// Keys are in lower case, because the decoder ignores the case of field names.
func keyLines(text []byte) map[string]int {
	var newlines []int
	for i, b := range text {
		if b == '\n' {
			newlines = append(newlines, i)
		}
	}
	lines := map[string]int{}
	note := func(prefix string, node *unstable.Node) string {
		for parts := node.Key(); parts.Next(); {
			prefix = strings.TrimPrefix(prefix+"."+strings.ToLower(string(parts.Node().Data)), ".")
			if _, seen := lines[prefix]; !seen {
				before, _ := slices.BinarySearch(newlines, int(parts.Node().Raw.Offset))
				lines[prefix] = before + 1
			}
		}
		return prefix
	}
	var keyValue func(table string, node *unstable.Node)
	keyValue = func(table string, node *unstable.Node) {
		key := note(table, node)
		if node.Value().Kind != unstable.InlineTable {
			return
		}
		for children := node.Value().Children(); children.Next(); {
			if children.Node().Kind == unstable.KeyValue {
				keyValue(key, children.Node())
			}
		}
	}

	var parser unstable.Parser
	parser.Reset(text)
	for table := ""; parser.NextExpression(); {
		if node := parser.Expression(); node.Kind == unstable.KeyValue {
			keyValue(table, node)
		} else {
			table = note("", node)
		}
	}
	return lines
}
