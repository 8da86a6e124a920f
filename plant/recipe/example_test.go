package recipe_test

import (
	"fmt"

	"github.com/flyball-control/flyball/plant/recipe"
)

func Example() {
	recipes := []recipe.Recipe{{
		Name:  "short",
		Steps: []*recipe.Step{{Name: "rinse", Seconds: 60}, {Name: "drain", DrainTo: 20}},
	}}
	place := recipe.Place{Wash: 4711, Recipe: 1, Step: 2}
	fmt.Println(place, "drains:", place.In(recipes).Drains())
	// Output:
	// step 2 of recipe 1 in wash 4711 drains: true
}
