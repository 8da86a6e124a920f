// Package opcua reads and writes tags on an OPC UA server, such as a PLC.
//
// A node is the place of one tag. It is named by the URI of its namespace, since the
// index by which the wire knows that namespace can move. The pin is our copy of the server's
// certificate, and the only one that is trusted. A channel is one connection, signed
// and encrypted as configured. A session is a login on a channel, and outlives it on the
// server until it is closed or expires. A link is a session that knows where the tags are.
//
// The messages, the handshake and the ciphers are gopcua's. The channel is ours, because
// gopcua's takes the certificate and the policy from whoever answers, at each renewal
// too, and decodes on a goroutine where neither a deadline nor a recover can reach.
package opcua
