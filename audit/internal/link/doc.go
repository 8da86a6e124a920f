// Package link is what a controller and a collector say to each other.
// The controller makes offers, and the collector answers each with a receipt.
package link
