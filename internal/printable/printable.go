package printable

import (
	"strings"
	"unicode"
)

// Line puts a space in the place of each line break and control character.
func Line(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, text)
}
