package onnx

import (
	"encoding/binary"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
)

func put[T string | []byte](number protowire.Number, value T) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), []byte(value))
}

func putInt(number protowire.Number, value uint64) []byte {
	return protowire.AppendVarint(protowire.AppendTag(nil, number, protowire.VarintType), value)
}

func raw(values ...float32) (b []byte) {
	for _, v := range values {
		b = binary.LittleEndian.AppendUint32(b, math.Float32bits(v))
	}
	return b
}

func tensor(name string, data []byte, dims ...uint64) []byte {
	for _, d := range dims {
		data = append(data, putInt(tensorDims, d)...)
	}
	return put(graphInitializer, slices.Concat(data, put(tensorName, name), putInt(tensorType, typeFloat)))
}

// op reads "Gemm x w b > y".
func op(text string, attributes ...[]byte) []byte {
	words := strings.Fields(text)
	b := slices.Concat(put(nodeOperator, words[0]), put(nodeName, text), put(nodeOutput, words[len(words)-1]))
	for _, input := range words[1 : len(words)-2] {
		b = append(b, put(nodeInput, input)...)
	}
	for _, attribute := range attributes {
		b = append(b, put(nodeAttribute, attribute)...)
	}
	return put(graphNode, b)
}

func attribute(name string, value uint64) []byte {
	return append(put(attributeName, name), putInt(attributeInt, value)...)
}

// model is y = relu(((x - mean) / spread) · w1ᵀ + b1) · w2 + b2, with w2 in another file, and the choice of the larger.
func model(location, activation string) []byte {
	external := put(tensorExternal, append(put(entryKey, "location"), put(entryValue, location)...))
	external = append(external, put(tensorExternal, append(put(entryKey, "offset"), put(entryValue, "4")...))...)
	return append(put(modelGraph, slices.Concat(
		op("Shape x > s"), op("Gather s mean > n"), op("Reshape x n > flat"),
		op("Sub flat mean > a"), op("Div a spread > b"),
		op("Gemm b w1 b1 > c", attribute("transB", 1)), op(activation+" c > d"),
		op("Transpose w2 > w2t"), op("MatMul d w2t > e"), op("Add b2 e > q"), op("ArgMax q > y", attribute("axis", 1)),
		tensor("mean", put(tensorFloats, raw(1, 2)), 2), tensor("spread", put(tensorRaw, raw(2))),
		tensor("w1", put(tensorRaw, raw(1, 0, 0, -1, 1, 1)), 3, 2), tensor("b1", put(tensorRaw, raw(0, 0, 0.5)), 3),
		tensor("w2", external, 2, 3), tensor("b2", put(tensorRaw, raw(10, 20)), 1, 2),
		put(graphInput, put(valueName, "x")), put(graphOutput, put(valueName, "y")),
	)), put(modelOpset, "")...)
}

func folder(tb testing.TB) string {
	dir := tb.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "weights"), raw(99, 1, 2, 3, -1, -2, -3), 0o644); err != nil {
		tb.Fatal(err)
	}
	return dir
}

func TestConstantsAreFoldedIntoTheLayers(t *testing.T) {
	net, err := parse(model("weights", "Relu"), folder(t))
	if err != nil {
		t.Fatal(err)
	}
	batch := net.NewBatch(1)
	copy(batch.Input(0), []float32{5, 4}) // scaled to 2 and 1, so the hidden units are 2, 0 and 3.5
	net.Forward(batch)
	if !slices.Equal(batch.Output(0), []float32{22.5, 7.5}) {
		t.Errorf("got %v", batch.Output(0))
	}
}

func TestRefusalsSayWhy(t *testing.T) {
	dir := folder(t)
	if err := os.WriteFile(filepath.Join(dir, "short"), raw(1, 2, 3), 0o644); err != nil {
		t.Fatal(err)
	}
	for want, text := range map[string][]byte{
		"the operator Tanh is not supported": model("weights", "Tanh"),
		"joins two branches":                 model("weights", "Add c"),
		`in "missing", which must be beside`: model("missing", "Relu"),
		"path escapes":                       model("../"+filepath.Base(dir)+"/weights", "Relu"),
		`"short" is cut short`:               model("short", "Relu"),
		"not an ONNX model":                  []byte(`{"format": 1}`),
	} {
		if _, err := parse(text, dir); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	whole := model("weights", "Relu")
	for size := range whole {
		if _, err := parse(whole[:size], dir); err == nil {
			t.Errorf("the first %d of %d bytes were taken for a model", size, len(whole))
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(model("weights", "Relu"))
	dir := folder(f)
	f.Fuzz(func(_ *testing.T, text []byte) {
		if net, err := parse(text, dir); err == nil {
			net.Forward(net.NewBatch(1))
		}
	})
}
