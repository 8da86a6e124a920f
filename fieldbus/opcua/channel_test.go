package opcua

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/gopcua/opcua/ua"
	"github.com/gopcua/opcua/uapolicy"
	"github.com/gopcua/opcua/uasc"
	"pgregory.net/rapid"
)

const testPolicy = ua.SecurityPolicyURIAes256Sha256RsaPss

// listening returns an open channel that awaits the reply to request 7, and the server's side of its keys.
func listening(tb testing.TB, security Security, from io.Reader) (*channel, protection) {
	tb.Helper()
	var ours, theirs protection
	if security != None {
		a, b := bytes.Repeat([]byte{1}, nonceSize), bytes.Repeat([]byte{2}, nonceSize)
		ours.keys, _ = uapolicy.Symmetric(testPolicy, a, b)
		theirs.keys, _ = uapolicy.Symmetric(testPolicy, b, a)
		ours.encrypt, theirs.encrypt = security == SignAndEncrypt, security == SignAndEncrypt
	}
	conn, _ := net.Pipe()
	keys := token{1, ours}
	return &channel{
		conn:     conn,
		in:       bufio.NewReader(from),
		id:       1,
		current:  keys,
		previous: keys,
		renewAt:  time.Now(),
		request:  7,
	}, theirs
}

// sealedReply returns a chunk with a reply to request 7.
func sealedReply(tb testing.TB, p protection, kind string, securityHeader any, sequence uint32) []byte {
	tb.Helper()
	header, payload := ua.NewBuffer(nil), ua.NewBuffer(nil)
	header.WriteStruct(uasc.NewHeader(kind, uasc.ChunkTypeFinal, 1))
	header.WriteStruct(securityHeader)
	reply := &ua.ReadResponse{ResponseHeader: refuse(ua.StatusOK).Header(), Results: []*ua.DataValue{dataValue(42.5)}}
	payload.WriteStruct(uasc.NewSequenceHeader(sequence, 7))
	payload.WriteStruct(ua.NewFourByteExpandedNodeID(0, ua.ServiceTypeID(reply)))
	payload.WriteStruct(reply)
	chunk, err := p.seal(header.Bytes(), payload.Bytes())
	must(tb, err)
	return chunk
}

func sealedMessage(tb testing.TB, security Security, sequence uint32) []byte {
	tb.Helper()
	_, theirs := listening(tb, security, nil)
	return sealedReply(tb, theirs, "MSG", uasc.NewSymmetricSecurityHeader(1), sequence)
}

func TestNoAlteredByteIsAccepted(t *testing.T) {
	for _, security := range []Security{SignAndEncrypt, Sign} {
		chunk := sealedMessage(t, security, 1)
		for i := -1; i < len(chunk); i++ {
			altered := slices.Clone(chunk)
			if i >= 0 {
				altered[i] ^= 0x10
			}
			c, _ := listening(t, security, bytes.NewReader(altered))
			if _, err := c.receive(); (err == nil) != (i < 0) {
				t.Errorf("%v with byte %d altered: %v", security, i, err)
			}
		}
	}
}

func TestAMessageOutOfTurnIsRefused(t *testing.T) {
	for _, second := range []uint32{5, 7} {
		messages := slices.Concat(sealedMessage(t, Sign, 5), sealedMessage(t, Sign, second))
		c, _ := listening(t, Sign, bytes.NewReader(messages))
		_, err := c.receive()
		must(t, err)
		_, err = c.receive()
		says(t, err, "came after message 5")
	}
}

// stutter hands out its pieces with a missed deadline for each that is empty.
type stutter [][]byte

func (s *stutter) Read(p []byte) (int, error) {
	n := copy(p, (*s)[0])
	*s = (*s)[1:]
	if n == 0 {
		return 0, os.ErrDeadlineExceeded
	}
	return n, nil
}

func TestADeadlineInsideAChunkLosesNothing(t *testing.T) {
	chunk := sealedMessage(t, SignAndEncrypt, 1)
	for cut := 1; cut < len(chunk); cut++ {
		c, _ := listening(t, SignAndEncrypt, &stutter{chunk[:cut], nil, chunk[cut:]})
		_, err := c.receive()
		is(t, err, errSilent)
		_, err = c.receive()
		must(t, err)
	}
}

func TestOnlyThePinnedKeyCanOpenAChannel(t *testing.T) {
	client, server, stranger := keyPair(t, "client"), keyPair(t, "server"), keyPair(t, "stranger")
	for name, answer := range map[string]struct {
		signer, shown KeyPair
		policy        string
		want          error
	}{
		"the server":                  {server, server, testPolicy, nil},
		"a stranger":                  {stranger, stranger, testPolicy, ErrCertificateChanged},
		"a stranger with the pin":     {stranger, server, testPolicy, errForged},
		"the server with less policy": {server, server, ua.SecurityPolicyURINone, errForged},
	} {
		t.Run(name, func(t *testing.T) {
			theirs, err := uapolicy.Asymmetric(testPolicy, answer.signer.Key, &client.Key.PublicKey)
			must(t, err)
			header := uasc.NewAsymmetricSecurityHeader(answer.policy, answer.shown.Certificate.Raw, nil)
			chunk := sealedReply(t, protection{theirs, true}, "OPN", header, 1)
			c, _ := listening(t, SignAndEncrypt, bytes.NewReader(chunk))
			c.policy, c.opening, c.creds, c.rsa.encrypt = testPolicy, true, &credentials{pin: server.Certificate}, true
			c.rsa.keys, err = c.asymmetric(testPolicy, client.Key)
			must(t, err)
			_, err = c.receive()
			is(t, err, answer.want)
		})
	}
}

func TestSealingAnyLength(t *testing.T) {
	c, theirs := listening(t, SignAndEncrypt, nil)
	rapid.Check(t, func(t *rapid.T) {
		payload := rapid.SliceOfN(rapid.Byte(), sequenceHeader, 100).Draw(t, "payload")
		chunk, _ := theirs.seal(make([]byte, 16), payload)
		got, err := c.current.unseal(chunk[:16], chunk[16:])
		if err != nil || !bytes.Equal(got, payload) ||
			int(binary.LittleEndian.Uint32(chunk[sizeOffset:])) != len(chunk) {
			t.Fatal(got, err)
		}
	})
}

func FuzzReceive(f *testing.F) {
	for _, security := range []Security{SignAndEncrypt, Sign, None} {
		f.Add(sealedMessage(f, security, 1), uint8(security))
	}
	f.Add([]byte("ERRF\x14\x00\x00\x00\x00\x00\x13\x80\x04\x00\x00\x00\x1b[2J"), uint8(None))
	abort := "MSGA\x1c\x00\x00\x00\x01\x00\x00\x00\x01\x00\x00\x00\x01\x00\x00\x00\x07\x00\x00\x00\x00\x00\xb9\x80"
	f.Add([]byte(abort), uint8(None))
	f.Fuzz(func(t *testing.T, stream []byte, mode uint8) {
		security := Security(mode % 3)
		c, _ := listening(t, security, bytes.NewReader(stream))
		_, err := c.receive()
		if err != nil && printable(err.Error()) != err.Error() {
			t.Errorf("%q is not plain text", err)
		}
		if err == nil && security != None && !bytes.HasPrefix(stream, sealedMessage(t, security, 1)) {
			t.Error("took a message that the server did not seal")
		}
	})
}
