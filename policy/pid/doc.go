// Package pid is the conventional controller, tuned from the plant description.
// It starts every run and takes over when the learned policy cannot go on.
//
// Paced movers are held at their setpoints. Each store's balancer passes on
// what the model says is arriving, plus a PID trim on the level. It needs no
// signal but the levels.
package pid
