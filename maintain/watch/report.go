package watch

// Report is what the monitors know. It never changes once it has been made.
type Report struct {
	Predictors []Predictor `json:"predictors"`
	Findings   []Finding   `json:"findings"`
	// Problems is what a person should mend: failed sensors, suspended predictors and files that cannot be used.
	Problems []string `json:"problems"`
}

// Predictor is one model at work.
type Predictor struct {
	Name      string   `json:"name"` // of its file
	Hash      string   `json:"hash"`
	Source    string   `json:"source"` // what it was trained on
	Sensors   []string `json:"sensors"`
	Masked    []string `json:"masked"`
	Targets   []string `json:"targets"`
	Suspended []string `json:"suspended"` // the targets on which it is not heard
}

// Finding is what the predictors make of one target.
type Finding struct {
	Target string `json:"target"`
	// The latest prediction. Class is empty while there is none, as between runs.
	Class     string             `json:"class"`
	Certainty float64            `json:"certainty"`
	Certain   bool               `json:"certain"`
	Doubts    map[string]float64 `json:"doubts"` // by sensor: the certainty that it costs

	// Standing is the latest class that was certain several times in a row, or empty. It outlasts the run.
	Standing string  `json:"standing"`
	Faulty   bool    `json:"faulty"` // it is not the healthy one
	Since    float64 `json:"since"`  // Unix time
}

// Fault is a finding that needs a person, as it is published.
type Fault struct {
	Target    string  `json:"target"`
	Class     string  `json:"class"`
	Since     float64 `json:"since"`
	Simulated bool    `json:"simulated,omitempty"`
}

// Faults returns the findings whose standing class is not the healthy one. The report may be nil.
func (r *Report) Faults() []Fault {
	faults := []Fault{}
	if r == nil {
		return faults
	}
	for _, f := range r.Findings {
		if f.Faulty {
			faults = append(faults, Fault{Target: f.Target, Class: f.Standing, Since: f.Since})
		}
	}
	return faults
}
