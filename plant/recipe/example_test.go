package recipe_test

import (
	"fmt"

	"github.com/flyball-control/flyball/plant/recipe"
)

func Example() {
	place, ok := recipe.PlaceOf("step 2 of recipe 1 in wash 4711: drain")
	recipes := []recipe.Recipe{{Name: "short", Steps: []*recipe.Step{{Name: "rinse", Seconds: 60}, {Name: "drain", DrainTo: 20}}}}
	fmt.Println(ok, place.Wash, place.In(recipes).Drains())
	// Output:
	// true 4711 true
}
