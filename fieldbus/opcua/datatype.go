package opcua

import (
	"context"
	"strings"

	"github.com/gopcua/opcua/id"
	"github.com/gopcua/opcua/ua"
)

const (
	scalarRank   = -1 // ranks above 0 are arrays, and the rest leave it open
	maxSupertype = 16 // steps up from a data type, in case they form a loop
)

// shape is what a variable holds. The zero value is unknown.
type shape struct {
	status   ua.StatusCode // of reading its data type
	builtin  ua.TypeID     // how a value is encoded
	array    bool
	writable bool
}

func shapeOf(v *ua.Variant) shape {
	return shape{builtin: v.Type(), array: v.Has(ua.VariantArrayValues)}
}

// usable reports whether a tag can stand for the variable.
func (s shape) usable() bool {
	return !s.array && s.builtin >= ua.TypeIDBoolean && s.builtin <= ua.TypeIDDouble
}

func (s shape) String() string {
	name := "unknown"
	switch {
	case s.builtin == ua.TypeIDExtensionObject:
		name = "Structure"
	case s.builtin != ua.TypeIDNull:
		// gopcua's id.Name gives the standard's spelling too, but would cost megabytes of tables.
		respell := strings.NewReplacer("TypeID", "", "Uint", "UInt", "ID", "Id", "GUID", "Guid", "XML", "Xml")
		name = respell.Replace(s.builtin.String())
	}
	if s.array {
		return name + "[]"
	}
	return name
}

// describe returns the shape of each variable. Where the declaration leaves it open, the present value decides.
func (s *session) describe(ctx context.Context, nodes []*ua.NodeID) ([]shape, error) {
	var items []*ua.ReadValueID
	for _, node := range nodes {
		items = append(items,
			attribute(node, ua.AttributeIDDataType),
			attribute(node, ua.AttributeIDValueRank),
			attribute(node, ua.AttributeIDUserAccessLevel))
	}
	results, err := s.read(ctx, items)
	if err != nil {
		return nil, err
	}
	shapes := make([]shape, len(nodes))
	builtins := map[string]ua.TypeID{}
	var undecided []*shape
	items = nil
	for i, node := range nodes {
		dataType, declared := valueOf[*ua.NodeID](results[3*i])
		rank, _ := valueOf[int32](results[3*i+1])
		access, _ := valueOf[byte](results[3*i+2])
		builtin, known := builtins[dataType.String()]
		if declared && !known {
			if builtin, err = s.builtinOf(ctx, dataType); err != nil {
				return nil, err
			}
			builtins[dataType.String()] = builtin
		}
		shapes[i] = shape{results[3*i].Status, builtin, rank > 0, access&byte(ua.AccessLevelTypeCurrentWrite) != 0}
		if rank <= 0 && (builtin == ua.TypeIDNull || rank != scalarRank) {
			undecided = append(undecided, &shapes[i])
			items = append(items, attribute(node, ua.AttributeIDValue))
		}
	}
	if results, err = s.read(ctx, items); err != nil {
		return nil, err
	}
	for i, sh := range undecided {
		present := shapeOf(results[i].Value)
		sh.array = present.array
		if sh.builtin == ua.TypeIDNull {
			sh.builtin = present.builtin
		}
	}
	return shapes, nil
}

// builtinOf climbs from a data type to the built-in type that encodes it.
// That is Null for an abstract type, such as Number.
func (s *session) builtinOf(ctx context.Context, dataType *ua.NodeID) (ua.TypeID, error) {
	for range maxSupertype {
		number := dataType.IntID()
		if dataType.Namespace() == 0 && number != 0 {
			switch {
			case number <= id.Structure:
				return ua.TypeID(number), nil
			case number < id.Enumeration:
				return ua.TypeIDNull, nil
			case number == id.Enumeration:
				return ua.TypeIDInt32, nil
			}
		}
		results, err := s.references(ctx, []*ua.BrowseDescription{{
			NodeID: dataType, BrowseDirection: ua.BrowseDirectionInverse, ReferenceTypeID: standard(id.HasSubtype),
		}})
		if err != nil && !answered(err) {
			return ua.TypeIDNull, err
		}
		if len(results) == 0 || len(results[0].References) == 0 { // small servers leave out their types
			break
		}
		dataType = local(results[0].References[0].NodeID, s.namespaces)
		if dataType == nil {
			break
		}
	}
	return ua.TypeIDNull, nil
}

// local returns the plain ID of a reference's target, or nil if that is not on this server.
func local(target *ua.ExpandedNodeID, namespaces []string) *ua.NodeID {
	namespace := target.NamespaceURI
	index := int(target.NodeID.Namespace())
	if namespace == "" && index < len(namespaces) {
		namespace = namespaces[index]
	}
	// By way of text, since the decoded ID keeps flags that would spoil a request.
	node, err := parseNode(spell(namespace, target.NodeID))
	if err != nil || target.ServerIndex != 0 {
		return nil
	}
	plain, _ := node.resolve(namespaces)
	return plain
}
