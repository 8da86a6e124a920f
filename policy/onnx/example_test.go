package onnx

import (
	"errors"
	"fmt"
	"os"
	"slices"
)

func Example() {
	file, err := os.CreateTemp("", "*.onnx")
	if err != nil {
		panic(err)
	}
	defer os.Remove(file.Name())
	_, err = file.Write(append(put(modelGraph, slices.Concat( // as an exporter would write y = x · w
		op("MatMul x w > y"), tensor("w", put(tensorRaw, raw(1, 2, 3, 4, 5, 6)), 3, 2),
		put(graphInput, put(valueName, "x")), put(graphOutput, put(valueName, "y")),
	)), put(modelOpset, "")...))
	if err := errors.Join(err, file.Close()); err != nil {
		panic(err)
	}

	net, _, err := Load(file.Name())
	if err != nil {
		panic(err)
	}
	batch := net.NewBatch(1)
	copy(batch.Input(0), []float32{1, 0, 1})
	net.Forward(batch)
	fmt.Println(batch.Output(0))
	// Output:
	// [6 8]
}
