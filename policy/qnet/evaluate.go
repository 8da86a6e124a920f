package qnet

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/flyball-control/flyball/internal/table"
	"github.com/flyball-control/flyball/policy/nn"
)

// Evaluate feeds the columns x0, x1 and so on of a CSV file to a network, and writes its Q-values and its choice for each row.
func Evaluate(out io.Writer, net *nn.Net, path string) error {
	rows, err := table.Open(path, "x0")
	if err != nil {
		return err
	}
	defer rows.Close()
	batch := net.NewBatch(1)
	inputs, values := batch.Input(0), batch.Output(0)
	columns, err := rows.Numbered("x", 0, len(inputs))
	if err != nil {
		return err
	}

	w := bufio.NewWriter(out)
	for k := range values {
		fmt.Fprintf(w, "q%d,", k)
	}
	fmt.Fprintln(w, "action")
	for line := []byte(nil); rows.Next(); line = line[:0] {
		for k, column := range columns {
			x, err := rows.Number(column)
			if err != nil {
				return errors.Join(err, w.Flush())
			}
			inputs[k] = float32(x)
		}
		net.Forward(batch)
		choice := Best(values)
		if choice < 0 {
			return errors.Join(rows.Errorf(columns[0], "this row's inputs are so large that the network gives no number; scale them as it was trained"), w.Flush())
		}
		for _, q := range values {
			line = append(strconv.AppendFloat(line, float64(q), 'g', -1, 32), ',')
		}
		_, _ = w.Write(append(strconv.AppendInt(line, int64(choice), 10), '\n')) // Flush has any error
	}
	return errors.Join(rows.Err(), w.Flush())
}
