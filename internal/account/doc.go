// Package account names the people behind processes, for the record.
package account
