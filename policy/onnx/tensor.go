package onnx

import (
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/mat"

	"github.com/flyball-control/flyball/policy/nn"
)

// matrix reads a tensor of float32 with at most two dimensions that are not 1. One with fewer becomes a row.
func (im *importer) matrix(tensor message) (*mat.Dense, error) {
	name, dims := tensor.text(tensorName), im.integers(tensor, tensorDims)
	kind := tensor.last(tensorType).number
	if kind != typeFloat {
		return nil, fmt.Errorf("the tensor %q has the ONNX data type %d; export the model in float32", name, kind)
	}
	for len(dims) > 2 && dims[0] == 1 {
		dims = dims[1:]
	}
	dims = append([]uint64{1, 1}, dims...)
	rows, columns := dims[len(dims)-2], dims[len(dims)-1]
	if len(dims) > 4 || min(rows, columns) < 1 || max(rows, columns) > nn.MaxUnits {
		return nil, fmt.Errorf("the tensor %q has the shape %v; a layer may have 1 to %d units",
			name, dims[2:], nn.MaxUnits)
	}

	size, data := int(4*rows*columns), tensor.last(tensorRaw).bytes
	data = slices.Clip(data)
	for _, f := range tensor[tensorFloats] {
		data = append(data, f.bytes...)
	}
	entries := im.children(tensor, tensorExternal)
	if entries != nil {
		var err error
		if data, err = im.external(entries, size); err != nil {
			return nil, fmt.Errorf("the tensor %q: %w", name, err)
		}
	}
	values := floats(data)
	notFinite := func(x float64) bool { return math.IsNaN(x) || math.IsInf(x, 0) }
	if len(data) != size || slices.ContainsFunc(values, notFinite) {
		return nil, fmt.Errorf("the tensor %q does not hold %d finite numbers, so %w", name, size/4, errDamaged)
	}
	return mat.NewDense(int(rows), int(columns), values), nil
}

// external reads a tensor's bytes from another file, which must lie in the model's folder.
func (im *importer) external(entries []message, size int) ([]byte, error) {
	said := map[string]string{"offset": "0", "length": strconv.Itoa(size)}
	for _, entry := range entries {
		said[entry.text(entryKey)] = entry.text(entryValue)
	}
	offset, err := strconv.ParseInt(said["offset"], 10, 64)
	if err != nil || said["length"] != strconv.Itoa(size) {
		return nil, errDamaged
	}
	file, err := os.OpenInRoot(im.dir, said["location"])
	if err != nil {
		return nil, fmt.Errorf("its weights are in %q, which must be beside the model: %w", said["location"], err)
	}
	defer file.Close()
	data := make([]byte, size)
	if _, err := io.ReadFull(io.NewSectionReader(file, offset, int64(size)), data); err != nil {
		return nil, fmt.Errorf("%q is cut short, or belongs to another model; export both again", said["location"])
	}
	return data, nil
}
