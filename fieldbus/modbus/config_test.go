package modbus

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/flyball-control/flyball/fieldbus"
)

func TestParseURL(t *testing.T) {
	for url, want := range map[string]Line{
		"rtu:///dev/ttyUSB0?baud=115200&parity=even":     {"/dev/ttyUSB0", 115200, EvenParity, 1},
		"RTU:///dev/X?Baud=9600&PARITY=None&stopbits=2":  {"/dev/X", 9600, NoParity, 2},
		"rtu://tty?baud=19200":                           {"tty", 19200, EvenParity, 1},
		"rtu://./Tty?baud=19200&parity=odd":              {"Tty", 19200, OddParity, 1},
		"rtu://../my%20site/a:b?baud=19200":              {"../my site/a:b", 19200, EvenParity, 1},
		"rtu:///dev/by-path/pci-0:14.0-usb#1?baud=19200": {"/dev/by-path/pci-0:14.0-usb#1", 19200, EvenParity, 1},
	} {
		if got, err := ParseURL(url); got != want || err != nil {
			t.Errorf("%s gives %+v (%v), want %+v", url, got, err, want)
		}
	}
	for url, want := range map[string]string{
		"/dev/ttyUSB0":                    "write it like rtu:///",
		"rtu://?baud=9600":                "names no serial port",
		"TCP://192.0.2.10:502":            "this release has no Modbus TCP",
		"rtu://tty":                       "no baud rate",
		"rtu://tty?baud=fast":             "use a whole number",
		"rtu://tty?baud=0":                "from 300",
		"rtu://tty?baud=9600&BAUD=19200":  "keep one",
		"rtu://tty?baud=9600&parity=e":    "use even, odd or none",
		"rtu://tty?baud=9600&stopbits=0":  "use 1 or 2",
		"rtu://tty?baudrate=9600":         "the options are baud,",
		"rtu://tty?baud=9600;parity=even": "join options with &",
	} {
		_, err := ParseURL(url)
		wantError(t, err, want)
	}
}

func TestLineTiming(t *testing.T) {
	line := Line{Baud: 9600, Parity: NoParity}
	if got := line.WireTime(96); got != 100*ms {
		t.Errorf("96 bytes of 8N1 take %v", got)
	}
	line.StopBits = 2
	if got := line.FrameGap().Round(10 * time.Microsecond); got != 4010*time.Microsecond {
		t.Errorf("the gap of 8N2 is %v", got)
	}
}

func TestParseModule(t *testing.T) {
	for name, want := range map[string]Module{"750-468": 468, "750-554": 554, "4DI": 0x8401, "16do": 0x9002} {
		if got, err := ParseModule(name); got != want || err != nil {
			t.Errorf("%s gives %#x (%v)", name, uint16(got), err)
		}
	}
	for _, name := range []string{"", "750-402", "750-474", "3DI", "4DIO"} {
		_, err := ParseModule(name)
		wantError(t, err, "750-559, 2DI")
	}
}

func TestBitsRunOnIntoTheNextRegister(t *testing.T) {
	image := Rail{0x8802, 554, 0x9002}.Image()
	tags := []fieldbus.Tag{{Area: fieldbus.OutputBit, Address: 15}, {Area: fieldbus.OutputBit, Address: 17}}
	if got := image.outputs(tags, []float64{1, 1}); !slices.Equal(got, []uint16{0, 0, 0x8000, 2}) {
		t.Errorf("the image is %x", got)
	}
}

func TestMistakesInAConfigGetARemedy(t *testing.T) {
	for want, change := range map[string]func(*WagoConfig){
		"address each of those as an input-bit":  func(c *WagoConfig) { c.Inputs[0].Address = 8 },
		"address each of those as an output-bit": func(c *WagoConfig) { c.Outputs[0].Address = 2 },
		"no input-word 9; use 0 to 7":            func(c *WagoConfig) { c.Inputs[0].Address = 9 },
		"no output-bit 4; use 0 to 3":            func(c *WagoConfig) { c.Outputs[1].Address = 4 },
		"tag valve: the rail has no output-bit;": func(c *WagoConfig) { c.Rail = c.Rail[:4] },
		"unknown area":                           func(c *WagoConfig) { c.Inputs[0].Area = "coil" },
		"points the wrong way":                   func(c *WagoConfig) { c.Outputs[0].Area = fieldbus.InputWord },
		"both write output-word 1":               func(c *WagoConfig) { c.Outputs[1] = c.Outputs[0] },
		"range is 0 to 0":                        func(c *WagoConfig) { c.Inputs[0].High = 0 },
		"range is 0 to NaN":                      func(c *WagoConfig) { c.Inputs[0].High = math.NaN() },
		"from 1 to 247":                          func(c *WagoConfig) { c.Unit = 0 },
		"use a multiple of 100ms":                func(c *WagoConfig) { c.Watchdog = 250 * ms },
		"watchdog is 0s":                         func(c *WagoConfig) { c.Watchdog = 0 },
		"raise the timeout or the baud rate":     func(c *WagoConfig) { c.Line.Baud = 300 },
		"the line has no path":                   func(c *WagoConfig) { c.Line.Path = "" },
		"rail has 0 modules":                     func(c *WagoConfig) { c.Rail = nil },
		"unknown module":                         func(c *WagoConfig) { c.Rail[0] = 474 },
		"use fewer modules":                      func(c *WagoConfig) { c.Rail = slices.Repeat(Rail{468}, 32) },
	} {
		cfg := testConfig()
		change(&cfg)
		_, err := NewWago(cfg)
		wantError(t, err, want)
	}
}

func TestPlannedWireTime(t *testing.T) {
	// 54 bytes and four gaps in every scan, and 15 bytes and two gaps in every tenth.
	if got := testConfig().Plan().WireTime.Round(10 * time.Microsecond); got != 12650*time.Microsecond {
		t.Errorf("a scan takes %v", got)
	}
}
