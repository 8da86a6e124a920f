package tomlfile

import "testing"

func TestSetKeepsTheRestOfTheFile(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{"[a.b] # one\nm = { x = 1, y = 2 }  # two\n", "[a.b] # one\nm = { x = 9, y = 2 }  # two\n"},
		{"[a.b]\nm = { y = { z = 2 } } # two\nn = {}\n", "[a.b]\nm = { y = { z = 2 }, x = 9 } # two\nn = {}\n"},
		{"[a.b]\nm = {}", "[a.b]\nm = { x = 9 }"},
		{"[a.b.M]\r\n'x'   = 1 # one\r\n", "[a.b.M]\r\n'x'   = 9 # one\r\n"},
		{"[a.b.m]\r\ny = 1 # one\r\n\r\n[c]\r\n", "[a.b.m]\r\ny = 1 # one\r\nx = 9\r\n\r\n[c]\r\n"},
		{"[a]\nb.m.y = 1\n[c]\nx = 1\n", "[a]\nb.m.y = 1\nb.m.x = 9\n[c]\nx = 1\n"},
		{"# m = { x = 1 }\nc = 1\n", "# m = { x = 1 }\nc = 1\n\n[a.b.m]\nx = 9\n"},
	} {
		if got, err := Set([]byte(c.text), "a.b.m.x", "9"); err != nil || string(got) != c.want {
			t.Errorf("%q became %q; %v", c.text, got, err)
		}
	}
	if got, err := Set([]byte("[a.b.m.x]\ny = 1\n"), "a.b.m.x", "9"); err == nil {
		t.Errorf("a table was overwritten: %q", got)
	}
}
