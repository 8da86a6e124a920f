// Package alarm keeps alarms in the states of ISA-18.2.
//
// An alarm has a condition, which its owner evaluates in each scan. It is active once that has been present for the
// on-delay, and until it has been absent for the off-delay. A person acknowledges it, or shelves it for a time. It is
// suppressed by design where the plant's state makes it meaningless, and out of service if the site file says so.
//
// An alarm only tells people. Nothing here stops or starts anything.
package alarm
