package site

// document is site.toml as it is written.
type document struct {
	Format    int    `toml:"format"`
	Name      string `toml:"name"`
	Plant     string `toml:"plant"`
	Circuit   string `toml:"circuit"`
	Policy    string `toml:"policy"`
	Mode      string `toml:"mode"`
	Simulated bool   `toml:"simulated"`
	StateDir  string `toml:"state_dir"`

	MQTT struct {
		URL string `toml:"url"`
	} `toml:"mqtt"`
	Panel struct {
		Listen string `toml:"listen"`
	} `toml:"panel"`
	Devices map[string]deviceTable `toml:"devices"`
	Tags    map[string]tagTable    `toml:"tags"`
	Run     struct {
		Request    string   `toml:"request"`
		Interlocks []string `toml:"interlocks"`
		Enable     []string `toml:"enable"`
	} `toml:"run"`
	Stores map[string]storeTable `toml:"stores"`
	Movers map[string]moverTable `toml:"movers"`
}

type deviceTable struct {
	URL      string   `toml:"url"`
	Profile  string   `toml:"profile"`
	Unit     int      `toml:"unit"`
	Echo     bool     `toml:"echo"`
	Timeout  string   `toml:"timeout"`
	Watchdog string   `toml:"watchdog"`
	Rail     []string `toml:"rail"`
}

type tagTable struct {
	Device  string    `toml:"device"`
	Area    string    `toml:"area"`
	Address int       `toml:"address"`
	Range   []float64 `toml:"range,omitempty"`
	Unit    string    `toml:"unit,omitempty"`
}

type storeTable struct {
	Level       string `toml:"level"`
	FrozenAfter int    `toml:"frozen_after"`
}

type moverTable struct {
	Command string `toml:"command"`
	Run     string `toml:"run,omitempty"`
	Speed   string `toml:"speed,omitempty"`
	Power   string `toml:"power,omitempty"`
}
