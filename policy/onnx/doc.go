// Package onnx reads a Q-network from an ONNX file: a chain of dense layers with ReLU between them.
//
// Scaling and shifting by constants, as for normalised inputs, is folded into the layers.
// An ArgMax at the end is left off.
package onnx
