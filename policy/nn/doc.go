// Package nn is a multilayer perceptron in float32: ReLU between the layers and
// a linear output. It allocates nothing once built.
//
// Fused and unfused arithmetic round differently, so results differ in the last bits from one CPU to another.
package nn
