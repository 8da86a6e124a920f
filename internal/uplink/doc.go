// Package uplink is a client's connection to an MQTT broker: kept up, with JSON messages at QoS 0.
// A broker's acknowledgement proves nothing, so each user finds and repairs loss from end to end.
package uplink

import "strings"

// MaxMessageSize bounds an MQTT packet, in bytes.
const MaxMessageSize = 24 << 20

const topicPrefix = "flyball/v1/"

// Topic returns one of a controller's topics. A valid name is one level of a topic, and never a wildcard.
func Topic(controller, leaf string) string { return topicPrefix + controller + "/" + leaf }

// ControllerOf returns the name in such a topic.
func ControllerOf(topic string) string {
	name, _, _ := strings.Cut(strings.TrimPrefix(topic, topicPrefix), "/")
	return name
}
