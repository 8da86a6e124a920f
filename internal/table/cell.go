package table

import (
	"errors"
	"math"
	"strconv"
	"strings"
)

// Label returns a cell as the name of a class, so that those which differ only in case,
// spacing or the form of a letter are one.
func Label(cell string) string {
	return strings.ToLower(strings.Join(strings.Fields(plain(cell)), " "))
}

// Sample reads a cell from a file with no columns, in which a comma can only be a decimal one.
// It is NaN if the cell has no value.
func Sample(cell string) (float64, error) {
	value, err := strconv.ParseFloat(cell, 64)
	if err != nil {
		cell = plain(cell)
		if missing(cell) {
			return math.NaN(), nil
		}
		value, err = strconv.ParseFloat(strings.Replace(cell, ",", ".", 1), 64)
	}
	if err != nil || math.IsInf(value, 0) {
		return 0, errors.New("not a number")
	}
	return value, nil
}
