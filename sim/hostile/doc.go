// Package hostile has only tests. In them, policies and plants work together against the limits,
// and the projector must keep its promise.
package hostile
