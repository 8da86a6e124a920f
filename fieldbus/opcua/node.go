package opcua

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/gopcua/opcua/ua"
)

// StandardNamespace is the URI of namespace 0, the only one whose index is fixed.
const StandardNamespace = "http://opcfoundation.org/UA/"

// Node names a node whatever the order of the server's namespaces. Equal nodes compare equal.
type Node struct {
	Namespace string // URI

	kind   byte // 'i', 's', 'g' or 'b'
	number uint32
	text   string // a string, a GUID in upper case, or bytes
}

// OPC UA Part 6 has these two characters percent-encoded in a namespace URI.
var (
	escapeURI   = strings.NewReplacer(";", "%3B", "%", "%25")
	unescapeURI = strings.NewReplacer("%3B", ";", "%3b", ";", "%25", "%")
)

// ParseNode reads a node ID such as "nsu=urn:plc;s=Level" or "i=2258".
func ParseNode(text string) (Node, error) {
	node, err := parseNode(text)
	if err != nil {
		return Node{}, fmt.Errorf("node %q %w; write it as nsu=URI;s=NAME, as `flyball io scan` prints it", text, err)
	}
	return node, nil
}

func parseNode(text string) (Node, error) {
	n := Node{Namespace: StandardNamespace}
	prefix, rest, _ := strings.Cut(text, ";")
	key, namespace, _ := strings.Cut(prefix, "=")
	switch {
	case key == "nsu" && namespace == "":
		return n, errors.New("has an empty namespace URI")
	case key == "nsu":
		n.Namespace = unescapeURI.Replace(namespace)
		text = rest
	case key == "ns" && namespace != "0":
		return n, errors.New("has a namespace index, which can move when the server restarts")
	case key == "ns":
		text = rest
	}
	kind, value, _ := strings.Cut(text, "=")
	switch {
	case value == "":
		return n, errors.New("has no identifier")
	case kind == "s":
		n.text = value
	case kind == "i":
		number, err := strconv.ParseUint(value, 10, 32)
		if err != nil {
			return n, errors.New("has no 32-bit number after i=")
		}
		n.number = uint32(number)
	case kind == "g":
		guid := ua.NewGUID(value)
		if guid == nil {
			return n, errors.New("has no GUID after g=")
		}
		n.text = guid.String()
	case kind == "b":
		opaque, err := base64.StdEncoding.DecodeString(value)
		if err != nil || len(opaque) == 0 {
			return n, errors.New("has no base64 after b=")
		}
		n.text = string(opaque)
	default:
		return n, errors.New("has none of s=, i=, g= and b=")
	}
	n.kind = kind[0]
	return n, nil
}

// String is the inverse of ParseNode.
func (n Node) String() string { return spell(n.Namespace, n.At(0)) }

// spell names the node with the identifier of id in another namespace.
func spell(namespace string, id *ua.NodeID) string {
	identifier := strings.TrimPrefix(id.String(), fmt.Sprintf("ns=%d;", id.Namespace()))
	if namespace == StandardNamespace {
		return identifier
	}
	return "nsu=" + escapeURI.Replace(namespace) + ";" + identifier
}

// At returns the ID that the node has on the wire while its namespace has the given index.
func (n Node) At(index uint16) *ua.NodeID {
	switch n.kind {
	case 's':
		return ua.NewStringNodeID(index, n.text)
	case 'g':
		return ua.NewGUIDNodeID(index, n.text)
	case 'b':
		return ua.NewByteStringNodeID(index, []byte(n.text))
	}
	return ua.NewNumericNodeID(index, n.number)
}

// resolve finds the node's ID by a server's namespace array.
func (n Node) resolve(namespaces []string) (*ua.NodeID, error) {
	if n.Namespace == StandardNamespace {
		return n.At(0), nil
	}
	index := slices.Index(namespaces, n.Namespace)
	if index < 0 || index > math.MaxUint16 {
		return nil, fmt.Errorf("the server has no namespace %q; %s", n.Namespace, scanRemedy)
	}
	return n.At(uint16(index)), nil
}

// standard returns the ID of a node that the specification defines.
func standard(number uint32) *ua.NodeID { return ua.NewNumericNodeID(0, number) }
