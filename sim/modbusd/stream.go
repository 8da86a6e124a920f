package modbusd

import (
	"errors"
	"io"
	"os"
	"time"
)

// stream makes a modbus.Port of a file or a connection.
type stream struct {
	conn interface {
		io.ReadWriteCloser
		SetDeadline(time.Time) error
	}
}

func (s stream) Read(p []byte, deadline time.Time) (int, error) {
	if err := s.conn.SetDeadline(deadline); err != nil {
		return 0, err
	}
	n, err := s.conn.Read(p)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return 0, nil
	}
	return n, err
}

func (s stream) Write(p []byte, deadline time.Time) error {
	if err := s.conn.SetDeadline(deadline); err != nil {
		return err
	}
	_, err := s.conn.Write(p)
	return err
}

func (s stream) Close() error { return s.conn.Close() }
