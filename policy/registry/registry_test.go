package registry_test

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/flyball-control/flyball/internal/testkit/planttest"
	"github.com/flyball-control/flyball/plant"
	"github.com/flyball-control/flyball/policy/registry"
)

const examplePolicy = "../../examples/bulk/policy.json"

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// wantError expects an error that says something or, for "", no error.
func wantError(t *testing.T, err error, says string) {
	t.Helper()
	if (err == nil) != (says == "") || err != nil && !strings.Contains(err.Error(), says) {
		t.Errorf("the error is %v, want %q", err, says)
	}
}

func readFile(t *testing.T, path string) []byte {
	t.Helper()
	text, err := os.ReadFile(path)
	check(t, err)
	return text
}

func empty(t *testing.T) registry.Registry {
	return registry.Registry(filepath.Join(t.TempDir(), "policy.json"))
}

func beside(r registry.Registry, name string) string {
	return filepath.Join(filepath.Dir(string(r)), name)
}

// variant returns one of many policies, which differ in their trailing white space and so in their hashes.
func variant(t *testing.T, n int) *registry.Policy {
	t.Helper()
	p, err := registry.Parse("", append(readFile(t, examplePolicy), strings.Repeat(" ", n)...))
	check(t, err)
	return p
}

// filled returns a registry with some policies, of which the first is active.
func filled(t *testing.T, count int) (r registry.Registry, policies []*registry.Policy) {
	t.Helper()
	r = empty(t)
	for n := range count {
		p := variant(t, n)
		check(t, r.Add(p))
		policies = append(policies, p)
	}
	return r, policies
}

func wantActive(t *testing.T, r registry.Registry, want *registry.Policy) {
	t.Helper()
	active, err := r.Active()
	check(t, err)
	if active.Hash != want.Hash {
		t.Fatalf("the active policy is %s, want %s", registry.Short(active.Hash), registry.Short(want.Hash))
	}
}

func confirmed() error { return nil }

func TestParseRefusesWhatIsNoPolicy(t *testing.T) {
	good := string(readFile(t, examplePolicy))
	for name, c := range map[string]struct{ text, says string }{
		"empty":         {"", "not a whole policy file"},
		"cut short":     {good[:len(good)/2], "not a whole policy file"},
		"two in one":    {good + good, "not a whole policy file"},
		"later format":  {`{"format": 2, "kind": "grid"}`, `not "grid" in format 2`},
		"unknown kind":  {`{"format": 1, "kind": "tree"}`, `not "tree" in format 1`},
		"unknown field": {strings.Replace(good, "{", `{"colour": 1,`, 1), `unknown field "colour"`},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := registry.Parse("given.json", []byte(c.text))
			wantError(t, err, "given.json: ")
			wantError(t, err, c.says)
		})
	}
}

func TestAddNeverReplacesTheActivePolicy(t *testing.T) {
	r, policies := filled(t, 2)
	wantActive(t, r, policies[0])
	stored := readFile(t, beside(r, "policy-"+policies[1].Hash[:12]+".json"))
	if !bytes.Equal(stored, policies[1].Text) {
		t.Error("the second policy is not stored under its hash")
	}
}

func TestListGivesEachPolicyOnceAndNamesDamage(t *testing.T) {
	r, policies := filled(t, 3)
	check(t, os.WriteFile(beside(r, "policy-copy.json"), policies[0].Text, 0o644))
	check(t, os.WriteFile(beside(r, "policy-torn.json"), []byte("{"), 0o644))
	check(t, os.WriteFile(beside(r, "other.json"), variant(t, 9).Text, 0o644))
	all, err := r.List()
	wantError(t, err, "policy-torn.json")
	if len(all) != 3 || all[0].Path != string(r) {
		t.Errorf("%d policies are listed, want 3 with the active one first", len(all))
	}
}

func TestFind(t *testing.T) {
	r, policies := filled(t, 2)
	want := policies[1]
	for name, says := range map[string]string{
		want.Path:                      "",
		want.Hash:                      "",
		strings.ToUpper(want.Hash[:8]): "",
		want.Hash[:4]:                  "",
		want.Hash[:3]:                  "the start of 0 policies",
		want.Hash[1:9]:                 "the start of 0 policies",
		"":                             "the start of 0 policies",
	} {
		p, err := r.Find(name)
		wantError(t, err, says)
		if err == nil && p.Hash != want.Hash {
			t.Errorf("%q finds another policy", name)
		}
	}
}

func TestRollbacksUndoActivationsLikeAStack(t *testing.T) {
	r, policies := filled(t, 4)
	rng := rand.New(rand.NewPCG(1, 1))
	stack := []*registry.Policy{policies[0]}
	changes := 0
	for range 40 {
		if rng.IntN(2) == 0 {
			next := policies[rng.IntN(len(policies))]
			check(t, r.Activate(next, registry.Activation{}, confirmed))
			stack = append(stack, next)
		} else {
			previous, err := r.Previous()
			if len(stack) == 1 {
				wantError(t, err, "no activation to undo")
				continue
			}
			check(t, err)
			check(t, r.Activate(previous, registry.Activation{Rollback: true}, confirmed))
			stack = stack[:len(stack)-1]
		}
		changes++
		wantActive(t, r, stack[len(stack)-1])
	}
	history, err := r.History()
	check(t, err)
	if len(history) != changes {
		t.Fatalf("the history has %d lines, want %d", len(history), changes)
	}
	was := policies[0].Hash
	for k, a := range history {
		if a.Old != was {
			t.Errorf("line %d does not go on from the line before", k+1)
		}
		was = a.New
	}
}

func TestUnconfirmedActivationIsUndone(t *testing.T) {
	refusal := errors.New("the controller refuses")
	for _, count := range []int{0, 1} {
		r, policies := filled(t, count)
		next := variant(t, 5)
		err := r.Activate(next, registry.Activation{}, func() error {
			wantActive(t, r, next)
			return refusal
		})
		wantError(t, err, refusal.Error())
		history, err := r.History()
		if err != nil || len(history) > 0 {
			t.Errorf("the history is %v, %v; want it empty", history, err)
		}
		if count > 0 {
			wantActive(t, r, policies[0])
		} else if _, err := r.Active(); !errors.Is(err, os.ErrNotExist) {
			t.Errorf("an active policy is left where there was none: %v", err)
		}
	}
}

func TestActivationKeepsADamagedPolicyAndMendsAMissingNewline(t *testing.T) {
	r := empty(t)
	damaged := []byte("{")
	check(t, os.WriteFile(string(r), damaged, 0o644))
	check(t, os.WriteFile(string(r)+".history", []byte(`{"format":1,"who":"ann"}`), 0o644))
	check(t, r.Activate(variant(t, 0), registry.Activation{Who: "bob"}, confirmed))

	kept := readFile(t, beside(r, "policy-"+registry.Short(registry.Hash(damaged))+".json"))
	if !bytes.Equal(kept, damaged) {
		t.Errorf("%q was kept", kept)
	}
	history, err := r.History()
	check(t, err)
	if len(history) != 2 || history[0].Who != "ann" || history[1].Who != "bob" {
		t.Errorf("the history is %v", history)
	}
}

func TestHistoryNamesItsBadLine(t *testing.T) {
	for _, line := range []string{"{", "", `{"format":2}`} {
		r := empty(t)
		check(t, os.WriteFile(string(r)+".history", []byte("{\"format\":1}\n"+line+"\n"), 0o644))
		_, err := r.Previous()
		wantError(t, err, "policy.json.history:2: ")
	}
}

func certify(t *testing.T, r registry.Registry, p *registry.Policy, circuit *plant.Plant) {
	t.Helper()
	proof := registry.Proof{Circuit: circuit.Label(), Plant: circuit.Fingerprint()}
	check(t, r.Certify(p, []*plant.Plant{circuit}, []registry.Proof{proof}))
}

func TestCertificateCoversOnlyWhatWasPassed(t *testing.T) {
	r, policies := filled(t, 2)
	p := policies[0]
	storage, uht := planttest.Circuit(t, "storage"), planttest.Circuit(t, "uht")
	edited := planttest.Circuit(t, "storage")
	edited.Movers[0].Lag++
	on := func(circuits ...*plant.Plant) error { return r.Certified(p, circuits) }

	wantError(t, on(storage), "not certified for circuit storage")
	certify(t, r, p, storage)
	wantError(t, on(storage), "")
	wantError(t, on(storage, uht), "not certified for circuit uht")
	wantError(t, on(edited), "before the plant file was changed")
	wantError(t, r.Certified(policies[1], []*plant.Plant{storage}), "not certified")

	certify(t, r, p, edited)
	certify(t, r, p, uht)
	wantError(t, on(storage, edited, uht), "")

	check(t, r.Certify(p, []*plant.Plant{uht}, nil)) // it has failed there
	wantError(t, on(uht), "not certified for circuit uht")
	wantError(t, on(storage, edited), "")
}

func TestBadCertificateIsRefusedAndCanBeReplaced(t *testing.T) {
	r, policies := filled(t, 2)
	circuit := planttest.Circuit(t, "storage")
	path := func(p *registry.Policy) string { return beside(r, "policy-"+registry.Short(p.Hash)+".cert") }
	certify(t, r, policies[1], circuit)
	for says, text := range map[string][]byte{
		"for this policy":              readFile(t, path(policies[1])),
		"unexpected end of JSON input": []byte("{"),
	} {
		check(t, os.WriteFile(path(policies[0]), text, 0o644))
		wantError(t, r.Certified(policies[0], []*plant.Plant{circuit}), says)
		certify(t, r, policies[0], circuit)
		wantError(t, r.Certified(policies[0], []*plant.Plant{circuit}), "")
	}
}

func TestTrainingPathDependsOnIdentityAndPlant(t *testing.T) {
	r := empty(t)
	path := func(identity, circuit string) string {
		path, err := r.TrainingPath([]byte(identity), []*plant.Plant{planttest.Circuit(t, circuit)})
		check(t, err)
		return path
	}
	first := path("a", "storage")
	if path("a", "storage") != first || path("b", "storage") == first || path("a", "uht") == first {
		t.Error("the same training must have the same path, and no other")
	}
	left, err := os.ReadDir(filepath.Dir(first))
	if err != nil || len(left) > 0 {
		t.Errorf("the folder holds %v, %v; want nothing", left, err)
	}
	_, err = registry.Registry(beside(r, "missing/policy.json")).TrainingPath(nil, nil)
	wantError(t, err, "a folder that you can write")
}
