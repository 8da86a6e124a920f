// Package sim stands in for the real plant.
//
// A process is the true plant: it has upsets that the controller is not told of, and noisy instruments.
// Package closedloop closes the real decision function around a process with no bus between them, for
// campaigns, certification and training. Package bench puts a process behind simulated devices, for the real daemon.
package sim
