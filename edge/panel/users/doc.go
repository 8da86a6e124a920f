// Package users keeps the people who may log in to a controller's panel, in a file in its state folder.
package users
