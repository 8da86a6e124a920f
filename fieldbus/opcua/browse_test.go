package opcua

import (
	"fmt"
	"testing"

	"github.com/gopcua/opcua/ua"
)

// tree scripts a server that has one continuation point, and gives one reference at a time.
func tree(children func(parent string) []string) script {
	var left []string
	page := func() *ua.BrowseResult {
		result := &ua.BrowseResult{References: []*ua.ReferenceDescription{{
			ReferenceTypeID: standard(0),
			TypeDefinition:  ua.NewTwoByteExpandedNodeID(0),
			DisplayName:     &ua.LocalizedText{},
			NodeID:          ua.NewExpandedNodeID(ua.NewStringNodeID(0, left[0]), "urn:plant", 0),
			BrowseName:      &ua.QualifiedName{Name: left[0]}, NodeClass: ua.NodeClassVariable,
		}}}
		left = left[1:]
		if len(left) > 0 {
			result.ContinuationPoint = []byte{1}
		}
		return result
	}
	return func(request ua.Request, reply ua.Response) ua.Response {
		switch request := request.(type) {
		case *ua.BrowseNextRequest:
			return &ua.BrowseNextResponse{Results: []*ua.BrowseResult{page()}}
		case *ua.BrowseRequest:
			reply := &ua.BrowseResponse{}
			for _, wanted := range request.NodesToBrowse {
				result := &ua.BrowseResult{}
				names := children(wanted.NodeID.StringID())
				if len(names) > 0 && len(left) > 0 {
					result.StatusCode = ua.StatusBadNoContinuationPoints
				} else if len(names) > 0 {
					left = names
					result = page()
				}
				reply.Results = append(reply.Results, result)
			}
			return reply
		}
		return reply
	}
}

func TestBrowseFollowsContinuationPointsAndSurvivesCycles(t *testing.T) {
	children := map[string][]string{"": {"a", "b"}, "a": {"c", "a", "d"}, "b": {"e\n", "c"}}
	var found []string
	cfg := scriptedConfig(t, tree(func(parent string) []string { return children[parent] }))
	must(t, Browse(t.Context(), cfg, "", func(v Variable) {
		found = append(found, fmt.Sprint(v.Node, v.Path, v.Usable))
	}))
	same(t, found, []string{
		"nsu=urn:plant;s=a[a] true", "nsu=urn:plant;s=b[b] true",
		"nsu=urn:plant;s=c[a c] true", "nsu=urn:plant;s=d[a d] true",
		"nsu=urn:plant;s=e\uFFFD[b e\uFFFD] false",
	})
}

func TestBrowseSaysWhereAnEndlessTreeWasCut(t *testing.T) {
	found := 0
	endless := tree(func(parent string) []string { return []string{parent + "x"} })
	err := Browse(t.Context(), scriptedConfig(t, endless), "", func(Variable) { found++ })
	is(t, err, ErrIncomplete)
	same(t, found, MaxBrowseDepth)
}
