package panel

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"time"

	"github.com/flyball-control/flyball/audit"
	"github.com/flyball-control/flyball/internal/unixsock"
)

// ErrNotRunning says that nothing listens in a state folder.
var ErrNotRunning = errors.New("no controller is running")

// Client reaches the controller that holds a state folder.
type Client struct{ StateDir string }

// Status asks for the controller's status.
func (c Client) Status(ctx context.Context) (*Status, error) {
	status := new(Status)
	if err := c.call(ctx, http.MethodGet, "status", nil, status); err != nil {
		return nil, err
	}
	return status, nil
}

// Command returns what the controller did. A refusal is an error.
func (c Client) Command(ctx context.Context, command Command) (string, error) {
	command.SudoUser = audit.SudoUser()
	body, err := json.Marshal(command)
	if err != nil {
		return "", err
	}
	var answer Answer
	err = c.call(ctx, http.MethodPost, string(command.Action), body, &answer)
	return answer.Text, err
}

func (c Client) call(ctx context.Context, method, path string, body []byte, into any) error {
	conn, err := unixsock.Dial(ctx, c.StateDir, controlSocket)
	if errors.Is(err, fs.ErrPermission) {
		conn, err = unixsock.Dial(ctx, c.StateDir, publicSocket)
	}
	if errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("your account cannot enter %s; join the group that owns it, or use sudo", c.StateDir)
	}
	if err != nil {
		return fmt.Errorf("%w with the state folder %s; start flyballd, or give the same --set state_dir as it has",
			ErrNotRunning, c.StateDir)
	}
	defer conn.Close()
	client := http.Client{
		Timeout: patience + 2*time.Second,
		Transport: &http.Transport{
			DialContext: func(context.Context, string, string) (net.Conn, error) { return conn, nil },
		},
	}
	request, err := http.NewRequestWithContext(ctx, method, "http://flyball/api/"+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	response, err := client.Do(request)
	if err != nil {
		return fmt.Errorf("the controller does not answer, so it may be hung or suspended: %w", errors.Unwrap(err))
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusOK {
		return json.NewDecoder(response.Body).Decode(into)
	}
	refusal := Answer{Text: response.Status}
	_ = json.NewDecoder(response.Body).Decode(&refusal) // without a body, the status says enough
	return errors.New(refusal.Text)
}
