// Package maintain gathers what looks after the equipment. Nothing in it can move the plant.
//
// A monitor is a model that tells healthy equipment from worn. Its file and its predictions are in monitor,
// its training is in condition, and watch runs monitors on a controller's scans to make findings.
// The agents of coord turn findings and failed runs into tasks, and find each task an owner,
// by the mechanisms that cultural has learnt to choose.
package maintain
