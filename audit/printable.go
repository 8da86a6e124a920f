package audit

import (
	"strings"
	"unicode"
)

// Printable keeps text from a log from acting on a terminal.
// It puts a space in the place of each line break and control character.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, text)
}
