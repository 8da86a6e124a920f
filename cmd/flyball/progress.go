package main

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// progress shows a bar on a terminal, and elsewhere a plain line for each tenth of the work.
type progress struct {
	out    io.Writer
	bar    *progressbar.ProgressBar
	total  int
	tenths int
}

func isTerminal(out io.Writer) bool {
	f, ok := out.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

func newProgress(out io.Writer, total int) *progress {
	p := &progress{out: out, total: total, tenths: -1}
	if isTerminal(out) {
		p.bar = progressbar.NewOptions(total, progressbar.OptionSetWriter(out), progressbar.OptionSetWidth(20),
			progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
	}
	return p
}

func (p *progress) show(done int, doing string) {
	done = min(max(done, 0), p.total-1) // only finish may end the bar
	if p.bar != nil {
		p.bar.Describe(doing)
		_ = p.bar.Set(done) // progress is not worth failing for
		return
	}
	tenths := 10 * done / p.total
	if tenths > p.tenths {
		p.tenths = tenths
		fmt.Fprintf(p.out, "%3d%%  %s\n", 10*tenths, doing)
	}
}

func (p *progress) finish() {
	if p.bar != nil {
		_ = p.bar.Finish()
	}
}
