package link

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"time"

	mqtt "github.com/eclipse/paho.mqtt.golang"

	"github.com/flyball-control/flyball/internal/pause"
)

const (
	connectTimeout = 10 * time.Second
	firstRetry     = 100 * time.Millisecond
	slowestRetry   = 2 * time.Second
	inboxLength    = 64 // messages; beyond that the broker has to wait
)

// Conn is one connection to the broker.
type Conn struct {
	client mqtt.Client
	inbox  chan mqtt.Message
}

// Keep connects, subscribes to the topics and calls use, over and over until ctx ends.
// The context given to use ends with the connection. Each failure goes to failed, and the first of an outage to log.
func Keep(ctx context.Context, b Broker, topics []string, log *slog.Logger, failed func(error), use func(context.Context, *Conn) error) {
	wait, down := firstRetry, false
	for {
		began := time.Now()
		err := session(ctx, b, topics, func(ctx context.Context, c *Conn) error {
			if down {
				log.Info("connected to the broker", "broker", b.String())
			}
			down = false
			return use(ctx, c)
		})
		if ctx.Err() != nil {
			return
		}
		failed(fmt.Errorf("broker %s: %w", b, err))
		if !down {
			log.Warn("no connection to the broker; retrying", "broker", b.String(), "error", err)
		}
		down = true
		if time.Since(began) > slowestRetry {
			wait = firstRetry
		}
		if !pause.For(ctx, wait) {
			return
		}
		wait = min(2*wait, slowestRetry)
	}
}

func session(ctx context.Context, b Broker, topics []string, use func(context.Context, *Conn) error) error {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	c := &Conn{inbox: make(chan mqtt.Message, inboxLength)}
	// paho's own reconnection hides loss. A random ID keeps two copies of one controller from evicting each other.
	options := mqtt.NewClientOptions().AddBroker(b.String()).SetClientID("flyball" + rand.Text()[:16]).
		SetProtocolVersion(4).SetCleanSession(true).SetAutoReconnect(false).SetConnectTimeout(connectTimeout).
		SetPingTimeout(time.Minute). // a ping may queue behind a full window
		SetCustomOpenConnectionFn(func(*url.URL, mqtt.ClientOptions) (net.Conn, error) { return b.dial(ctx) }).
		SetConnectionLostHandler(func(_ mqtt.Client, err error) { end(err) }).
		SetDefaultPublishHandler(func(_ mqtt.Client, m mqtt.Message) {
			select {
			case c.inbox <- m:
			case <-ctx.Done():
			}
		})
	options.MaxIncomingPacketSize = MaxMessageSize
	if b.user != nil {
		options.Username = b.user.Username()
		options.Password, _ = b.user.Password()
	}
	c.client = mqtt.NewClient(options)
	if err := await(ctx, c.client.Connect); err != nil {
		return err
	}
	if err := c.subscribe(ctx, topics); err != nil {
		return err
	}
	return use(ctx, c)
}

// dial returns a socket that closes when ctx ends, which is what stops paho's goroutines.
func (b Broker) dial(ctx context.Context) (net.Conn, error) {
	dialer := &net.Dialer{Timeout: connectTimeout}
	dial := dialer.DialContext
	if b.TLS {
		dial = (&tls.Dialer{NetDialer: dialer}).DialContext
	}
	conn, err := dial(ctx, "tcp", b.Addr)
	if err == nil {
		context.AfterFunc(ctx, func() { conn.Close() })
	}
	return conn, err
}

func (c *Conn) subscribe(ctx context.Context, topics []string) error {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	filters := map[string]byte{}
	for _, topic := range topics {
		filters[topic] = 0
	}
	var token mqtt.Token
	if err := await(ctx, func() mqtt.Token {
		token = c.client.SubscribeMultiple(filters, nil)
		return token
	}); err != nil {
		return err
	}
	// A refusal is not an error to paho.
	for topic, granted := range token.(*mqtt.SubscribeToken).Result() {
		if granted > 2 {
			return fmt.Errorf("it refuses a subscription to %s; allow that in its access rules", topic)
		}
	}
	return nil
}

// Inbox delivers the messages on the subscribed topics, in order.
func (c *Conn) Inbox() <-chan mqtt.Message { return c.inbox }

// Publish writes a message as JSON to the socket. That does not mean that anyone will get it.
func (c *Conn) Publish(ctx context.Context, topic string, message any) error {
	payload, err := json.Marshal(message)
	if err != nil {
		return err
	}
	return await(ctx, func() mqtt.Token { return c.client.Publish(topic, 0, false, payload) })
}

// await ends with ctx, although paho can block for 30 s before it even returns a token.
func await(ctx context.Context, start func() mqtt.Token) error {
	result := make(chan error, 1)
	go func() {
		token := start()
		select {
		case <-token.Done():
			result <- token.Error()
		case <-ctx.Done():
		}
	}()
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
