// Package simtest has the plants, policies and journals that tests of the closed loop share.
package simtest
