// Package cores spreads work over every core.
package cores
