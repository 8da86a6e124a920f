// Package broker embeds an MQTT broker, so that a demonstration or a small site needs nothing else installed.
package broker
