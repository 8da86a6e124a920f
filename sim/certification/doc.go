// Package certification decides whether a policy may be put in charge of a plant.
// The policy must keep up with the PID in campaigns, and keep the limits on the corners of the envelope.
package certification
