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

// mention is one place where a key or a table is named.
type mention struct {
	key          string // the whole dotted path, as it is spelled there
	line, column int
}

// mentions lists the keys and tables of a valid document, in its order.
func mentions(text []byte) []mention {
	lineStarts := []int{0}
	for i, b := range text {
		if b == '\n' {
			lineStarts = append(lineStarts, i+1)
		}
	}
	var all []mention
	note := func(prefix string, node *unstable.Node) string {
		for parts := node.Key(); parts.Next(); {
			prefix = strings.TrimPrefix(prefix+"."+string(parts.Node().Data), ".")
			offset := int(parts.Node().Raw.Offset)
			line, _ := slices.BinarySearch(lineStarts, offset+1)
			all = append(all, mention{prefix, line, 1 + offset - lineStarts[line-1]})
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
		node := parser.Expression()
		if node.Kind == unstable.KeyValue {
			keyValue(table, node)
		} else {
			table = note("", node)
		}
	}
	return all
}

// keyAt returns the key whose value stands at a position. The decoder names only the outermost key of an inline table.
func keyAt(text []byte, line, column int) (key string) {
	for _, m := range mentions(text) {
		if m.line < line || m.line == line && m.column <= column {
			key = m.key
		}
	}
	return key
}
