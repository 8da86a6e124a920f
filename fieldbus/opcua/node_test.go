package opcua

import "testing"

// spellings maps a node as it may be written to its ID on a server with these namespaces.
var (
	someNamespaces = []string{StandardNamespace, "urn:a;b%", "CODESYSSPV3/3S/IecVarAccess"}
	spellings      = map[string]string{
		"i=2258":      "i=2258",
		"ns=0;s=a;b":  "s=a;b",
		"s=nsu=x;i=1": "s=nsu=x;i=1",

		"nsu=http://opcfoundation.org/UA/;i=85":                        "i=85",
		"nsu=CODESYSSPV3/3S/IecVarAccess;s=|var|PFC 200.PLC_PRG.level": "ns=2;s=|var|PFC 200.PLC_PRG.level",
		"nsu=urn:a%3bb%25;i=4294967295":                                "ns=1;i=4294967295",
		"nsu=urn:a%3Bb%;b=AP8=":                                        "ns=1;b=AP8=",
		"nsu=urn:a%3Bb%;g=09087e75-8e5e-499b-954f-02a9603db28a":        "ns=1;g=09087E75-8E5E-499B-954F-02A9603DB28A",
	}
)

func TestParseNode(t *testing.T) {
	for text, want := range spellings {
		node, err := ParseNode(text)
		must(t, err)
		id, err := node.resolve(someNamespaces)
		must(t, err)
		same(t, id.String(), want)
	}
	malformed := []string{
		"", "Level", "ns=3;s=A", "nsu=;s=A", "nsu=urn:a", "nsu=urn:a;s=",
		"i=-1", "i=4294967296", "g=12", "b=!", "x=1", "svr=1;i=1",
	}
	for _, text := range malformed {
		_, err := ParseNode(text)
		says(t, err, "nsu=URI;s=NAME")
	}
}

func FuzzParseNode(f *testing.F) {
	for text := range spellings {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if node, err := ParseNode(text); err == nil {
			if again, err := ParseNode(node.String()); err != nil || again != node {
				t.Errorf("%q prints as %q, which parses as %q, %v", text, node, again, err)
			}
		}
	})
}
