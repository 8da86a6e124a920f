package table

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

type column struct {
	title string // as the file spells it
	key   string
	unit  string
	mark  byte // the decimal mark, or 0 if it is unknown
	clock *clock
}

var bracketed = regexp.MustCompile(`^(.*?)\s*[(\[]([^()\[\]]*)[)\]]$`)

// newColumn reads a title such as "Supply speed (%)".
func newColumn(title string) column {
	c := column{title: title}
	name := norm.NFKC.String(title)
	parts := bracketed.FindStringSubmatch(name)
	if parts != nil {
		name = parts[1]
		c.unit = strings.TrimSpace(parts[2])
	}
	c.key = strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || r == '_' || r == '-' {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
	return c
}

// readHeader finds the header and its separator together, since a title says nothing of either.
func (t *Table) readHeader(text *bufio.Reader, names []string) error {
	top, err := text.Peek(MaxRowSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	wanted := map[string]bool{}
	for _, name := range names {
		wanted[newColumn(name).key] = true
	}
	var most, widest, start, offset, lines int
	var separator rune
	for line := range bytes.Lines(top) {
		// A file of one column takes the semicolon, which leaves its decimal commas whole.
		for _, s := range ";\t," {
			cells, _ := newReader(bytes.NewReader(line), s).Read() // a title need not be valid CSV
			cells = trim(cells)
			found := map[string]bool{}
			for _, cell := range cells {
				key := newColumn(cell).key
				if wanted[key] {
					found[key] = true
				}
			}
			n := len(found)
			if n > most || n == most && len(cells) > widest {
				most = n
				widest = len(cells)
				start = offset
				separator = s
				t.skipped = lines
			}
		}
		offset += len(line)
		lines++
		if lines > MaxTitleLines {
			break
		}
	}
	if most == 0 {
		return fmt.Errorf("%s: no header names %s; "+
			"save the file as CSV, with the names of its columns in a row within the first %d lines",
			t.path, list(names, " or "), MaxTitleLines+1)
	}
	if _, err := text.Discard(start); err != nil {
		return err
	}
	t.meter = &meter{Reader: text}
	t.reader = newReader(t.meter, separator)
	header, err := t.read()
	for _, title := range header.cells {
		if strings.Contains(title, "\r") {
			return fmt.Errorf("%s:%d: lines end in a bare carriage return; "+
				"save the file with Windows or Unix line ends", t.path, header.line)
		}
		t.columns = append(t.columns, newColumn(title))
	}
	return err
}

const longestUnit = 30 // bytes

var unitSpelling = regexp.MustCompile(`^[(\[]?([\pL%°/-][\pL%°/²³ .:-]*|m3(?:/\pL+)?)[)\]]?$`)

// takeUnits removes a row of units from under the header. Such a row has no number, and the row after it has.
func (t *Table) takeUnits() {
	if len(t.ahead) < 2 || !slices.ContainsFunc(t.ahead[1].cells, numeral.MatchString) {
		return
	}
	cells := t.ahead[0].cells
	if !slices.ContainsFunc(cells, func(cell string) bool { return !missing(cell) }) ||
		slices.ContainsFunc(cells, func(cell string) bool {
			return len(cell) > longestUnit || cell != "" && !unitSpelling.MatchString(cell)
		}) {
		return
	}
	for i, cell := range cells {
		if !missing(cell) {
			t.columns[i].unit = unitSpelling.FindStringSubmatch(cell)[1]
		}
	}
	t.ahead = t.ahead[1:]
}

// Has reports whether a column has one of the names.
func (t *Table) Has(names ...string) bool { return len(t.find(names)) > 0 }

// Column returns the column with the first of the names that the file uses.
// Letter case, spaces, underscores, hyphens and a unit in brackets make no difference.
func (t *Table) Column(names ...string) (int, error) {
	found := t.find(names)
	if len(found) == 1 {
		return found[0], nil
	}
	if len(found) > 1 {
		return 0, fmt.Errorf("%s:%d: columns %d and %d are both named %.64q; rename or remove one",
			t.path, t.skipped+1, found[0]+1, found[1]+1, t.columns[found[0]].title)
	}
	var titles []string
	for _, c := range t.columns {
		titles = append(titles, c.title)
	}
	return 0, fmt.Errorf("%s:%d: no column is named %s; add it, or rename one of %s",
		t.path, t.skipped+1, list(names, " or "), list(titles, ", "))
}

// Unit returns the unit that a column states, in brackets after its name or in a row of units. It may be empty.
func (t *Table) Unit(column int) string { return t.columns[column].unit }

func (t *Table) find(names []string) (found []int) {
	for _, name := range names {
		key := newColumn(name).key
		for i, c := range t.columns {
			if c.key == key {
				found = append(found, i)
			}
		}
		if found != nil {
			break
		}
	}
	return found
}

// list quotes names for a message.
func list(names []string, between string) string {
	const most = 12
	var quoted []string
	for _, name := range names[:min(len(names), most)] {
		quoted = append(quoted, fmt.Sprintf("%.64q", name))
	}
	if len(names) > most {
		quoted = append(quoted, "…")
	}
	return strings.Join(quoted, between)
}

// Numbered returns so many columns that are named like x0, x1 and so on, counting from the first. One more is an error.
func (t *Table) Numbered(name string, first, count int) (columns []int, err error) {
	for n := first; n < first+count; n++ {
		column, err := t.Column(name + strconv.Itoa(n))
		if err != nil {
			return nil, err
		}
		columns = append(columns, column)
	}
	if surplus, err := t.Column(name + strconv.Itoa(first+count)); err == nil {
		return nil, t.Errorf(surplus,
			"only %d such columns were expected, so this file was made for something else; give the right one", count)
	}
	return columns, nil
}

// Titles returns each column's, as the file spells it.
func (t *Table) Titles() (titles []string) {
	for _, c := range t.columns {
		titles = append(titles, c.title)
	}
	return titles
}
