package onnx

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"gonum.org/v1/gonum/mat"
)

var (
	// layout operators leave a flat vector as it is.
	layout = []string{"Cast", "Flatten", "Identity", "Reshape", "Squeeze", "Unsqueeze"}
	// shaping operators are taken only where they work out the shape for one of those.
	shaping = []string{"Shape", "Gather", "Slice", "Concat"}
	dense   = []string{"Gemm", "MatMul", "Add", "Sub", "Mul", "Div", "Relu", "ArgMax"}
)

type node struct {
	operator        string
	inputs, outputs []string
	attributes      map[string]message
}

// integer returns an attribute, all of which default to 0.
func (n *node) integer(name string) int64 { return int64(n.attributes[name].last(attributeInt).number) }

func (n *node) scale(name string) float64 {
	if a, ok := n.attributes[name]; ok {
		return append(floats(a.last(attributeFloat).bytes), 0)[0]
	}
	return 1
}

func (im *importer) apply(n *node) error {
	at, out := slices.Index(n.inputs, im.current), n.outputs[0]
	first := append(n.inputs, "")[0]
	source, ofConstant := im.constants[first]
	isLayout := slices.Contains(layout, n.operator)
	ofShape := at < 0 && (im.shapes[first] || ofConstant)
	switch {
	case n.operator == "Constant":
		im.constants[out] = constant{tensor: im.split(n.attributes["value"].last(attributeTensor).bytes)}
		return nil
	case ofConstant && (n.operator == "Identity" || n.operator == "Transpose"):
		im.constants[out] = constant{source.tensor, source.transposed != (n.operator == "Transpose")}
		return nil
	case n.operator == "Shape", ofShape && (isLayout || slices.Contains(shaping, n.operator)):
		im.shapes[out] = true
		return nil
	case !isLayout && !slices.Contains(dense, n.operator):
		return fmt.Errorf("the operator %s is not supported; a network may have only: %s",
			n.operator, strings.Join(slices.Concat(dense, layout), ", "))
	case at < 0 || at > 0 && n.operator != "Add" && n.operator != "Mul" || im.chosen && !isLayout:
		return fmt.Errorf("its %s is off the one chain from input to output; export a plain multilayer perceptron",
			n.operator)
	}
	im.current = out
	switch n.operator {
	case "Cast":
		to := n.integer("to")
		if to != typeFloat && !im.chosen {
			return fmt.Errorf("it casts to the ONNX data type %d; export the model in float32", to)
		}
	case "Relu":
		if im.open == nil {
			return errors.New("its Relu does not follow a dense layer")
		}
		im.layers, im.open = append(im.layers, im.open), nil
	case "ArgMax":
		axis := n.integer("axis")
		if axis != 1 && axis != -1 || n.integer("select_last_index") != 0 {
			return errors.New("its ArgMax must take the first largest value along axis 1")
		}
		im.chosen = true
	case "Gemm", "MatMul":
		return im.multiply(n)
	case "Add", "Sub", "Mul", "Div":
		return im.elementwise(n, 1-at, n.operator, 1)
	}
	return nil
}

func (im *importer) operand(n *node, at int) (mat.Matrix, error) {
	c, ok := im.constants[append(slices.Clone(n.inputs), "", "")[at]]
	if !ok {
		return nil, fmt.Errorf("its %s joins two branches, or lacks its weights; export a plain multilayer perceptron",
			n.operator)
	}
	m, err := im.matrix(c.tensor)
	if c.transposed && err == nil {
		return m.T(), nil
	}
	return m, err
}

// fit makes sure that the open layer has so many outputs. If there is none yet, it opens one that changes nothing.
func (im *importer) fit(outputs int) error {
	if im.open == nil {
		im.open = mat.NewDense(outputs+1, outputs, nil)
		for k := range outputs {
			im.open.Set(k, k, 1)
		}
	}
	have := im.open.RawMatrix().Cols
	if have != outputs {
		return fmt.Errorf("it expects %d values and is given %d, so %w", outputs, have, errDamaged)
	}
	return nil
}

func (im *importer) multiply(n *node) error {
	weights, err := im.operand(n, 1)
	if err != nil {
		return err
	}
	if n.integer("transA") != 0 {
		return errors.New("transA is not supported")
	}
	if n.integer("transB") != 0 {
		weights = weights.T()
	}
	inputs, _ := weights.Dims()
	if err := im.fit(inputs); err != nil {
		return err
	}
	var product mat.Dense
	product.Mul(im.open, weights)
	product.Scale(n.scale("alpha"), &product)
	im.open = &product
	if len(n.inputs) < 3 || n.inputs[2] == "" {
		return nil
	}
	return im.elementwise(n, 2, "Add", n.scale("beta"))
}

// elementwise applies an operator with a constant: a row, or one number for all.
func (im *importer) elementwise(n *node, at int, operator string, scale float64) error {
	row, err := im.operand(n, at)
	if err != nil {
		return err
	}
	height, width := row.Dims()
	if height > 1 || width == 1 && im.open == nil {
		return fmt.Errorf("its %s needs a constant with one number for each value", n.operator)
	}
	if width > 1 {
		if err := im.fit(width); err != nil {
			return err
		}
	}
	biases := im.open.RawMatrix().Rows - 1
	im.open.Apply(func(i, j int, weight float64) float64 {
		c := scale * row.At(0, j%width)
		switch {
		case operator == "Mul":
			return weight * c
		case operator == "Div":
			return weight / c
		case i < biases:
			return weight
		case operator == "Add":
			return weight + c
		default:
			return weight - c
		}
	}, im.open)
	return nil
}
