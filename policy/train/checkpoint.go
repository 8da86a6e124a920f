package train

import (
	"bytes"
	"encoding/gob"
	"errors"
	"io"
	"slices"

	"github.com/klauspost/compress/zstd"

	"github.com/flyball-control/flyball/policy/qnet"
)

// CheckpointFormat changes whenever the same checkpoint would lead to another policy.
const CheckpointFormat = 1

// ErrCheckpoint refuses a checkpoint.
var ErrCheckpoint = errors.New("the checkpoint is damaged, or belongs to another training")

// progress is how far a training has got, between two epochs.
type progress struct {
	Epoch, Retries, Step int
	Best                 []byte // a policy file
	BestCost             float64
	Gates                []qnet.Gate
	Curve                []Point
}

type checkpoint struct {
	Format    int
	Progress  progress
	Numbers   [][]float32
	AdamSteps int
}

// numbers returns views of all that the learner remembers.
func (l *learner) numbers() (all [][]float32) {
	for a, adam := range l.adam {
		mean, square, _ := adam.State()
		all = append(all, l.online[a].Parameters(), l.target[a].Parameters(), mean, square)
	}
	return all
}

// checkpoint is compressed for the sake of the checksum. Nothing in it can fail to encode.
func (t *trainer) checkpoint() []byte {
	var out bytes.Buffer
	_, _, steps := t.learner.adam[0].State()
	packer, _ := zstd.NewWriter(&out, zstd.WithEncoderConcurrency(1))
	_ = gob.NewEncoder(packer).Encode(checkpoint{CheckpointFormat, t.progress, t.learner.numbers(), *steps})
	_ = packer.Close()
	return out.Bytes()
}

func (t *trainer) restore(saved []byte) error {
	unpacker, err := zstd.NewReader(bytes.NewReader(saved), zstd.WithDecoderConcurrency(1))
	if err != nil {
		return err
	}
	defer unpacker.Close()
	var c checkpoint
	plain, err := io.ReadAll(io.LimitReader(unpacker, replayBytes))
	numbers := t.learner.numbers()
	if err != nil || gob.NewDecoder(bytes.NewReader(plain)).Decode(&c) != nil || c.Format != CheckpointFormat ||
		!slices.EqualFunc(c.Numbers, numbers, func(a, b []float32) bool { return len(a) == len(b) }) {
		return ErrCheckpoint
	}
	for k := range numbers {
		copy(numbers[k], c.Numbers[k])
	}
	for _, adam := range t.learner.adam {
		_, _, steps := adam.State()
		*steps = c.AdamSteps
	}
	t.progress = c.Progress
	return nil
}
