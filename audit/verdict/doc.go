// Package verdict judges the runs in a log. It draws nothing: package report shows what it finds.
//
// A run passes only if the log shows that it kept its limits. It fails if the log
// shows that it did not, if it was aborted, or if the log has been altered.
// Whatever lies between is inconclusive.
package verdict
