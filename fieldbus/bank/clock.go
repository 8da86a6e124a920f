package bank

import "time"

// clock times a bank's heartbeats and retries. The zero value is the monotonic clock.
type clock struct {
	period time.Duration // that each Read counts as, in lockstep
	time   time.Time     // of the latest Read, in lockstep
}

func (c *clock) now() time.Time {
	if c.period == 0 {
		return time.Now()
	}
	return c.time
}

func (c *clock) since(t time.Time) time.Duration { return c.now().Sub(t) }

// tick notes a Read.
func (c *clock) tick() { c.time = c.time.Add(c.period) }

// Lockstep is for a simulation that steps when it is read, and must be called before the first Read.
// Each Read then counts as one period for heartbeats and retries, and waits for every bus.
// The drivers' timeouts stay in wall time.
func (b *Bank) Lockstep(period time.Duration) {
	b.clock = clock{period: period, time: time.Now()}
	for _, g := range b.aside {
		b.buses = append(b.buses, g.bus)
	}
	b.aside = nil
}
