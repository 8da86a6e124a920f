package nn

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
)

// Stored is a network as a JSON file holds it.
type Stored struct{ *Net }

type storedNetwork struct {
	Sizes []int `json:"sizes"`
	// Weights is little-endian float32, layer by layer: for each input its weight to every output, and then the biases.
	Weights []byte `json:"weights"`
}

func eachRow(net *Net, visit func(row []float32)) {
	sizes := net.Sizes()
	for layer, inputs := range sizes[:len(sizes)-1] {
		for input := range inputs + 1 {
			visit(net.Row(layer, input))
		}
	}
}

// MarshalJSON implements json.Marshaler.
func (n Stored) MarshalJSON() ([]byte, error) {
	stored := storedNetwork{Sizes: n.Sizes()}
	eachRow(n.Net, func(row []float32) {
		for _, w := range row {
			stored.Weights = binary.LittleEndian.AppendUint32(stored.Weights, math.Float32bits(w))
		}
	})
	return json.Marshal(stored)
}

// UnmarshalJSON implements json.Unmarshaler.
func (n *Stored) UnmarshalJSON(text []byte) error {
	var stored storedNetwork
	if err := json.Unmarshal(text, &stored); err != nil {
		return err
	}
	sizes := stored.Sizes
	if err := CheckSizes(sizes); err != nil {
		return err
	}
	count := 0
	for layer, outputs := range sizes[1:] {
		count += (sizes[layer] + 1) * outputs
	}
	if len(stored.Weights) != 4*count {
		return fmt.Errorf("a network of sizes %v needs %d bytes of weights, not %d",
			sizes, 4*count, len(stored.Weights))
	}
	n.Net = New(sizes...)
	var err error
	eachRow(n.Net, func(row []float32) {
		for j := range row {
			row[j] = math.Float32frombits(binary.LittleEndian.Uint32(stored.Weights))
			stored.Weights = stored.Weights[4:]
			if !(math.Abs(float64(row[j])) <= math.MaxFloat32) {
				err = errors.New("a weight is not a number")
			}
		}
	})
	return err
}
