package fieldbus

import "errors"

// Errors that a caller does more about than report.
var (
	// ErrOutputsDropped says that a device has let go of its outputs, because its
	// watchdog expired or it lost power. A driver that returns it has written
	// nothing but safe values, and the caller must not resume a run by itself.
	ErrOutputsDropped = errors.New("the device dropped its outputs")

	// ErrNoAnswer is wrapped by an error that cost a whole timeout, so that the caller can ask less often.
	ErrNoAnswer = errors.New("no reply")
)

// Device is a driver's view of one device, with fixed lists of input and output tags.
//
// It connects and reconnects by itself, and retries and queues nothing. A call returns within
// about the device's timeout if the device does not answer. Calls may overlap, and take turns.
type Device interface {
	// Read fills a sample for each input. Those that it could not read are Unread, and never an old value.
	// It returns an error if there are any; the other samples are still to be used.
	Read(samples []Sample) error
	// Write sends a scaled value to each output. After an error, any of them may have taken effect.
	Write(values []float64) error
	// WriteSafe sends every output its safe value. It tries what Write will not, such as
	// sending to a device that does not answer, and returns nil once the device has accepted them.
	WriteSafe() error
}

// TagError is a mistake in the configuration of one tag.
type TagError struct {
	Tag string
	Err error // ends with the remedy
}

func (e *TagError) Error() string { return "tag " + e.Tag + ": " + e.Err.Error() }

func (e *TagError) Unwrap() error { return e.Err }
