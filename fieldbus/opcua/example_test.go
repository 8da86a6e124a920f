package opcua_test

import (
	"fmt"
	"log"

	"github.com/flyball-control/flyball/fieldbus/opcua"
)

func Example() {
	node, err := opcua.ParseNode("nsu=urn:example:plc;s=CIP.Circuit")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(node.At(3)) // once the server has said which index that namespace has
	// Output:
	// ns=3;s=CIP.Circuit
}
