// Package unixsock is how processes on one machine find and exclude each other, through Unix sockets.
//
// [Listen] and [Dial] reach a socket in a folder whose path may be longer than a socket's address can be.
// [Lock] keeps two processes from driving the same thing over a network, where there is no device file to lock.
package unixsock
