// Package campaign scores a controller on simulated runs, one for each seed, and compares the results.
// The plant file chooses the scorer: regulation, level or throughput.
package campaign
