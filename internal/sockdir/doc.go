// Package sockdir reaches Unix sockets in a folder whose path may be longer than a socket's address can be.
package sockdir
