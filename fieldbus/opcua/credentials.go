package opcua

import (
	"bytes"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"

	"github.com/flyball-control/flyball/internal/secret"
)

// credentials are the contents of a Config's files. Those that it does not use are zero.
type credentials struct {
	pin       *x509.Certificate
	own, user KeyPair
	password  []byte
}

// CheckFiles reads the certificates, keys and password, and reports all that is missing or wrong.
func (c Config) CheckFiles() error {
	_, err := c.load()
	return err
}

func (c Config) load() (*credentials, error) {
	var creds credentials
	if c.Security == None {
		return &creds, nil
	}
	var errs []error
	note := func(keys string, err error, remedy string) {
		if errors.Is(err, fs.ErrPermission) {
			remedy = "let this account read it"
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w; %s", keys, err, remedy))
		}
	}
	var err error
	creds.pin, err = LoadCertificate(c.ServerCertificate)
	note("server_certificate", err, trustRemedy)
	creds.own, err = LoadKeyPair(c.Certificate, c.Key)
	if err == nil && len(creds.own.Certificate.URIs) == 0 {
		err = fmt.Errorf("%s has no application URI among its alternative names", c.Certificate)
	}
	note("certificate and key", err, "to have a new pair made, "+trustRemedy+" with neither file there")
	if c.PasswordFile != "" {
		creds.password, err = secret.Read(c.PasswordFile)
		note("password_file", err, "put the password in it, alone on one line")
	}
	if c.UserCertificate != "" {
		creds.user, err = LoadKeyPair(c.UserCertificate, c.UserKey)
		note("user_certificate and user_key", err, "use the pair that the server has for this user")
	}
	return &creds, errors.Join(errs...)
}

// checkPin compares the first certificate of a chain with the pin, if there is one.
// Dates and issuers do not count: a PLC's clock is often wrong, and its certificate its own work.
func (c *credentials) checkPin(chain []byte) error {
	if c.pin == nil || bytes.HasPrefix(chain, c.pin.Raw) {
		return nil
	}
	shown, err := parseCertificate(chain)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrCertificateChanged, err)
	}
	pinned256, pinned1 := Fingerprints(c.pin)
	shown256, shown1 := Fingerprints(shown)
	return fmt.Errorf("%w: it shows SHA-256 %s (thumbprint %s), and the pin is SHA-256 %s (thumbprint %s); "+
		"if it was replaced on purpose, %s",
		ErrCertificateChanged, shown256, shown1, pinned256, pinned1, trustRemedy)
}
