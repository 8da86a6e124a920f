package onnx

import (
	"encoding/binary"
	"errors"
	"math"

	"google.golang.org/protobuf/encoding/protowire"
)

// The numbers of the fields that are read, from onnx.proto.
const (
	modelGraph, modelOpset = 7, 8

	graphNode, graphInitializer, graphInput, graphOutput = 1, 5, 11, 12
	valueName                                            = 1

	nodeInput, nodeOutput, nodeName, nodeOperator, nodeAttribute, nodeDomain = 1, 2, 3, 4, 5, 7

	attributeName, attributeFloat, attributeInt, attributeTensor = 1, 2, 3, 5

	tensorDims, tensorType, tensorFloats, tensorName, tensorRaw, tensorExternal = 1, 2, 4, 8, 9, 13
	entryKey, entryValue                                                        = 1, 2

	typeFloat = 1
)

var errDamaged = errors.New("it is damaged, cut short or not an ONNX model; export it again")

// message is a protocol buffer, split into its fields.
type message map[protowire.Number][]field

// field holds a number or some bytes, by its wire type.
type field struct {
	number uint64
	bytes  []byte
}

// decoder notes damage and goes on with empty values, so that one check serves for many reads.
type decoder struct{ damaged bool }

func (d *decoder) split(b []byte) message {
	m := message{}
	for len(b) > 0 {
		number, kind, n := protowire.ConsumeField(b)
		if n < 0 {
			d.damaged = true
			break
		}
		_, _, tag := protowire.ConsumeTag(b)
		var f field
		value := b[tag:n]
		switch kind {
		case protowire.VarintType:
			f.number, _ = protowire.ConsumeVarint(value)
		case protowire.BytesType:
			f.bytes, _ = protowire.ConsumeBytes(value)
		default:
			f.bytes = value
		}
		m[number], b = append(m[number], f), b[n:]
	}
	return m
}

func (d *decoder) children(m message, number protowire.Number) (children []message) {
	for _, f := range m[number] {
		children = append(children, d.split(f.bytes))
	}
	return children
}

// integers reads a repeated field, packed or not.
func (d *decoder) integers(m message, number protowire.Number) (values []uint64) {
	for _, f := range m[number] {
		if f.bytes == nil {
			values = append(values, f.number)
		}
		for b := f.bytes; len(b) > 0; {
			value, n := protowire.ConsumeVarint(b)
			if n < 0 {
				d.damaged = true
				break
			}
			values, b = append(values, value), b[n:]
		}
	}
	return values
}

func (m message) last(number protowire.Number) field {
	fields := m[number]
	if len(fields) > 0 {
		return fields[len(fields)-1]
	}
	return field{}
}

func (m message) text(number protowire.Number) string { return string(m.last(number).bytes) }

func (m message) texts(number protowire.Number) (texts []string) {
	for _, f := range m[number] {
		texts = append(texts, string(f.bytes))
	}
	return texts
}

func floats(b []byte) []float64 {
	values := make([]float64, len(b)/4)
	for k := range values {
		values[k] = float64(math.Float32frombits(binary.LittleEndian.Uint32(b[4*k:])))
	}
	return values
}
