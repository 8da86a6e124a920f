package ship

import (
	"context"
	"encoding/json"
	"log/slog"
	"time"

	"github.com/flyball-control/flyball/internal/pause"
	"github.com/flyball-control/flyball/internal/uplink"
)

// liveGap is the least time between two messages of values, which only a simulation at speed comes near.
const liveGap = 100 * time.Millisecond

// Live publishes a controller's present state as plain JSON, for SCADA.
// None of it is evidence, and nothing is queued or repeated.
type Live struct {
	name  string
	read  Reader
	fresh chan struct{}
}

// Reader returns the values, and by topic what changes seldom.
type Reader func() (values any, retained map[string]any)

// NewLive returns a Live that does nothing until Run.
// That calls read when Refresh has said that there is something new.
func NewLive(controller string, read Reader) *Live {
	return &Live{controller, read, make(chan struct{}, 1)}
}

// Refresh never waits.
func (l *Live) Refresh() {
	select {
	case l.fresh <- struct{}{}:
	default:
	}
}

// Run publishes until ctx ends. It has a connection of its own, so that a backlog of records does not delay an alarm.
func (l *Live) Run(ctx context.Context, broker Broker, log *slog.Logger) {
	online := uplink.Topic(l.name, "online")
	client := uplink.Client{Broker: broker, Topics: []string{online}, Will: online, Log: log.With("for", "live values")}
	uplink.Keep(ctx, client, l.serve)
}

func (l *Live) serve(ctx context.Context, conn *uplink.Conn) error {
	online := uplink.Topic(l.name, "online")
	published := map[string]string{}
	var latest time.Time
	for err := conn.Retain(ctx, online, true); ; {
		if err != nil {
			return err
		}
		select {
		case m := <-conn.Inbox():
			// A broker can take minutes to find that our previous connection is dead, and then sends its will.
			if !m.Retained() && string(m.Payload()) == uplink.Will {
				err = conn.Retain(ctx, online, true)
			}
		case <-l.fresh:
			pause.For(ctx, liveGap-time.Since(latest))
			latest, err = time.Now(), l.publish(ctx, conn, published)
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// publish retains what changes seldom, and not the values, so that no newcomer takes old ones for live.
func (l *Live) publish(ctx context.Context, conn *uplink.Conn, published map[string]string) error {
	values, retained := l.read()
	for topic, state := range retained {
		text, err := json.Marshal(state)
		if err == nil && string(text) != published[topic] {
			published[topic], err = string(text), conn.Retain(ctx, uplink.Topic(l.name, topic), json.RawMessage(text))
		}
		if err != nil {
			return err
		}
	}
	return conn.Publish(ctx, uplink.Topic(l.name, "values"), values)
}
