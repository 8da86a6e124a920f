package users_test

import (
	"fmt"

	"github.com/flyball-control/flyball/edge/panel/users"
	"github.com/flyball-control/flyball/internal/testkit/rehearsal"
)

func Example() {
	u := rehearsal.Must(users.New("night shift", "operator"))
	rehearsal.Check(u.SetPassword("a long password"))
	found := users.List{u}.Find("Night Shift")
	fmt.Println(found.Accepts("a long password"), found.Role.Covers(users.Viewer), found.Role.Covers(users.Engineer))
	// Output:
	// true true false
}
