// Package audittest makes records and chains for tests.
package audittest
