// Package sitetest gives tests the sites of the templates.
package sitetest
