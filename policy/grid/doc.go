// Package grid is the frozen dynamic-grid policy.
//
// Each free mover has an agent, whose state is two levels as shares of capacity: that of the store which the mover
// empties, and that of the one which it fills. A grid is some support points in that square, each with an action.
// Between them, the action is a mean in which the nearest points count most. Paced movers have no agent, and are held
// at their setpoints.
package grid
