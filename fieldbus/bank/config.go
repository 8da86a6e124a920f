package bank

import (
	"errors"
	"io"
	"time"

	"github.com/flyball-control/flyball/fieldbus"
	"github.com/flyball-control/flyball/fieldbus/modbus"
	"github.com/flyball-control/flyball/fieldbus/opcua"
)

// Config is one device. Exactly one of Modbus and OPCUA is set, and Open gives it the tags.
type Config struct {
	Name            string
	Modbus          *modbus.Config
	OPCUA           *opcua.Config
	Inputs, Outputs []fieldbus.Tag
	Heartbeat       Heartbeat
	Use             Use
}

// Use says how much a scan depends on a device, and so how long it waits for it.
type Use uint8

// The uses, from the most important.
const (
	Needed   Use = iota // a run trips without it
	Useful              // it has outputs, or inputs that control uses but can do without
	Recorded            // its inputs only go into the journal
)

// Heartbeat names the tags by which each end shows that it is alive. Either may be empty.
type Heartbeat struct {
	From    string        // an input that the device keeps changing
	To      string        // an output that we change with every write
	Timeout time.Duration // without a change of From, after which all the device's inputs are stale
}

// ModbusConfig returns the driver's configuration, with the tags.
func (c *Config) ModbusConfig() modbus.Config {
	config := *c.Modbus
	config.Inputs = c.Inputs
	config.Outputs = c.Outputs
	return config
}

// OPCUAConfig returns the driver's configuration, with the tags.
func (c *Config) OPCUAConfig() opcua.Config {
	config := *c.OPCUA
	config.Inputs = c.Inputs
	config.Outputs = c.Outputs
	return config
}

// ReadOnly returns the device without its outputs, so that nothing at all is written to it. A Read waits for it.
func (c Config) ReadOnly() Config {
	c.Outputs = nil
	c.Heartbeat.To = ""
	c.Use = Needed
	return c
}

// Buses groups devices, by index, into those that must take turns: the Modbus units at one endpoint.
func Buses(configs []Config) [][]int {
	var buses [][]int
	at := map[modbus.Endpoint]int{}
	for d, c := range configs {
		if c.Modbus != nil {
			bus, shared := at[c.Modbus.Endpoint]
			if shared {
				buses[bus] = append(buses[bus], d)
				continue
			}
			at[c.Modbus.Endpoint] = len(buses)
		}
		buses = append(buses, []int{d})
	}
	return buses
}

// WireTime returns the mean time for which a scan holds a bus at least, given its valid Modbus devices.
func WireTime(configs []Config, bus []int) (total time.Duration) {
	for _, d := range bus {
		total += configs[d].ModbusConfig().Plan().WireTime
	}
	return total
}

// Open makes the drivers. They connect by themselves when they are used.
func Open(configs []Config) (*Bank, error) {
	drivers := make([]fieldbus.Device, len(configs))
	var closers []io.Closer
	for _, bus := range Buses(configs) {
		closer, err := openBus(configs, bus, drivers)
		if err != nil {
			return nil, errors.Join(err, closeAll(closers))
		}
		closers = append(closers, closer)
	}
	b := New(configs, drivers)
	b.closers = closers
	return b, nil
}

func openBus(configs []Config, bus []int, drivers []fieldbus.Device) (io.Closer, error) {
	first := &configs[bus[0]]
	if first.OPCUA != nil {
		client, err := opcua.New(first.OPCUAConfig())
		drivers[bus[0]] = client
		return client, err
	}
	var units []modbus.Config
	for _, d := range bus {
		units = append(units, configs[d].ModbusConfig())
	}
	line, err := modbus.NewBus(units...)
	if err != nil {
		return nil, err
	}
	for k, driver := range line.Devices() {
		drivers[bus[k]] = driver
	}
	return line, nil
}

func closeAll(closers []io.Closer) error {
	var errs []error
	for _, closer := range closers {
		errs = append(errs, closer.Close())
	}
	return errors.Join(errs...)
}
