package opcua

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/gopcua/opcua/uapolicy"
)

// A chunk, by OPC UA Part 6, section 6.7.2, is in the clear up to the end of its security header:
//
//	type, finality, size, channel ID, security header | sequence number, request ID, body, padding, signature
const (
	sizeOffset     = 4
	frameHeader    = 8 // type, finality and size
	sequenceHeader = 8
)

var errForged = errors.New("a message failed its security check")

// protection is what is done to a chunk. The zero value does nothing.
type protection struct {
	keys    *uapolicy.EncryptionAlgorithm // signs, if not nil
	encrypt bool
}

// paddingCount returns how many bytes count the padding under a cipher with blocks of the given size.
func paddingCount(blockSize int) int {
	if blockSize > 256 {
		return 2
	}
	return 1
}

// seal joins the two parts of a chunk, and fills in its size.
func (p protection) seal(header, payload []byte) ([]byte, error) {
	chunk := slices.Concat(header, payload)
	size := len(payload)
	if p.keys != nil {
		size += p.keys.SignatureLength()
	}
	if p.encrypt {
		block := p.keys.PlaintextBlockSize()
		count := paddingCount(p.keys.BlockSize())
		blocks := (size + count + block - 1) / block
		padding := blocks*block - size - count
		chunk = append(chunk, bytes.Repeat([]byte{byte(padding)}, 1+padding)...)
		if count == 2 {
			chunk = append(chunk, byte(padding>>8))
		}
		size = blocks * p.keys.BlockSize()
	}
	binary.LittleEndian.PutUint32(chunk[sizeOffset:], uint32(len(header)+size))
	if p.keys == nil {
		return chunk, nil
	}
	signature, err := p.keys.Signature(chunk)
	chunk = append(chunk, signature...)
	if err != nil || !p.encrypt {
		return chunk, err
	}
	secret, err := p.keys.Encrypt(chunk[len(header):])
	return append(chunk[:len(header)], secret...), err
}

// unseal returns a copy of the payload of a chunk that the other side sealed.
func (p protection) unseal(header, rest []byte) (payload []byte, err error) {
	if p.encrypt {
		if rest, err = p.keys.Decrypt(rest); err != nil {
			return nil, errForged
		}
	}
	chunk := slices.Concat(header, rest)
	end := len(chunk)
	if p.keys != nil {
		end -= p.keys.RemoteSignatureLength()
		if end < len(header) || p.keys.VerifySignature(chunk[:end], chunk[end:]) != nil {
			return nil, errForged
		}
	}
	if p.encrypt {
		// Our own RSA key, whose blocks are as long as our signatures, decides the form of the count.
		count := paddingCount(p.keys.SignatureLength())
		padding := int(chunk[end-1])
		if count == 2 {
			padding = padding<<8 | int(chunk[end-2])
		}
		end -= count + padding
	}
	if end < len(header)+sequenceHeader {
		return nil, errForged
	}
	return chunk[len(header):end], nil
}
