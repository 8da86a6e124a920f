// Package panel is how people see and command a running controller: an HTTP API, and a page that uses it.
//
// The API is served in two ways. On Unix sockets in the state folder, the kernel decides who may connect and says
// who has, so there is no login. On the web, anyone who can see the page may stop a run,
// and all else needs a user with a role.
//
// It knows nothing of the scan loop. It is given a feed of statuses and a function that carries out
// commands, so the simulator shows its true plant with the same page.
package panel
