// Package evolve learns the grids of a policy.
//
// Six learners are those of the paper on evolutionary state-based potential games with dynamic grids. In each, every
// agent plays for its own utility in one decision, on a plant with no projector, and keeps the best that it has ever
// seen.
// That rewards luck and cannot see what an action does later. So the seventh, which is the default,
// takes the sixth's grids and evolves them together against whole episodes, through the real decision function.
//
// The same seed gives the same policy on the same kind of CPU, however many cores it has.
package evolve
