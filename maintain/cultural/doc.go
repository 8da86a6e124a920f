// Package cultural learns which mechanism should settle which conversation among agents.
//
// A conversation has steps, each of one kind. In a step a caller finds one of several agents to do something, by a
// method: a mechanism with its parameters. A scheme gives each step a method. A cultural algorithm searches for the
// cheapest scheme, steered by beliefs about what has served before.
package cultural
