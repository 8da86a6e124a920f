package commission

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/flyball-control/flyball/edge/site"
	"github.com/flyball-control/flyball/fieldbus/opcua"
)

// Trust makes our certificate if there is none, shows the server's, and pins that if it has the
// expected fingerprint or, with none expected, if consent is given. It then tries to connect.
func Trust(
	ctx context.Context, s *site.Site, device *site.Device, expected string, consent func() bool, out io.Writer,
) error {
	config := device.OPCUAConfig()
	if _, err := opcua.EnsureCertificate(config.Certificate, config.Key, s.Name); err != nil {
		return err
	}
	ours, err := opcua.LoadCertificate(config.Certificate)
	if err != nil {
		return err
	}
	describe(out, "Our certificate, which the server must be told to trust, is "+config.Certificate, ours)

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	fetchCtx, cancelFetch := context.WithTimeout(ctx, 2*connectTime)
	theirs, err := opcua.FetchCertificate(fetchCtx, config.URL)
	cancelFetch()
	if err != nil {
		return err
	}
	describe(out, "The server at "+config.URL+" shows", theirs)

	pinned, err := opcua.LoadCertificate(config.ServerCertificate)
	known := err == nil && pinned.Equal(theirs)
	if err == nil && !known {
		describe(out, "THAT IS NOT THE CERTIFICATE THAT WAS TRUSTED BEFORE, which was", pinned)
	}
	sha256, sha1 := opcua.Fingerprints(theirs)
	switch {
	case expected != "" && digits(expected) != digits(sha256) && digits(expected) != digits(sha1):
		return errors.New("the server's fingerprint is not the one given, so it is not trusted; " +
			"check the URL, and the fingerprint in the PLC's own tool")
	case known:
	case expected == "" && !consent():
		return errors.New("the server is not trusted")
	default:
		if err := opcua.Pin(config.ServerCertificate, theirs); err != nil {
			return err
		}
	}
	fmt.Fprintln(out, "It is trusted, and kept in", config.ServerCertificate)

	config.Inputs, config.Outputs = nil, nil
	client, err := opcua.New(config)
	if err == nil {
		defer client.Close()
		err = client.Connect(ctx)
	}
	if err != nil { // the pin stands, and the server's side of the trust is usually what is left to do
		fmt.Fprintf(out,
			"A connection does not work yet: %v\nOnce that is put right, flyball io read tries again.\n", err)
	} else {
		fmt.Fprintln(out, "A connection works.")
	}
	return nil
}

func describe(out io.Writer, heading string, certificate *x509.Certificate) {
	sha256, sha1 := opcua.Fingerprints(certificate)
	fmt.Fprintf(out, "%s\n  subject  %s\n  expires  %s\n  SHA-256  %s\n  SHA-1    %s\n",
		heading, quote(certificate.Subject.String()), certificate.NotAfter.Format(time.DateOnly), sha256, sha1)
}

// digits returns a fingerprint without the separators and letter case in which tools differ.
func digits(fingerprint string) string {
	return strings.NewReplacer(":", "", " ", "", "-", "").Replace(strings.ToLower(fingerprint))
}
