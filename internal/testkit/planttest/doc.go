// Package planttest gives tests the plants of the templates.
package planttest
