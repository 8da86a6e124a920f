// Package train learns the Q-networks of a policy in a simulated environment.
//
// The agents are trained together on the sum of their Q-values with one shared reward, by double Q-learning with
// dueling heads, multi-step returns and prioritised replay. Each is then frozen as a plain network that acts by itself.
//
// Training goes through the stages of a curriculum in epochs. An epoch begins with fresh runs and an empty replay, so
// the networks and their optimisers are all that a checkpoint needs. The same seed gives the same policy on the same
// kind of CPU, however many cores it has and however often training is interrupted.
package train
