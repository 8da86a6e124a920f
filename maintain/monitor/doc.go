// Package monitor tells the condition of a plant's parts from windows of its signals, and how far to trust that.
//
// A sensor is a signal, sampled once a second, and a window is its latest samples. A target is a part, such as a pump,
// and a class one of its conditions. A model maps the windows of some sensors to a probability for each class of each
// target. It is a Bayesian network, whose inputs are statistics of each window and a linear projection of them all.
// A sensor whose window is unlike any that the model has seen is masked, and the model goes on without it.
package monitor
