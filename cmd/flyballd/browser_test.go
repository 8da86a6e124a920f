package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/flyball-control/flyball/internal/testkit/peer"
)

var screenshots = flag.String("screenshots", "", "a `folder` for pictures of the panel")

// tab is a page in a headless Chromium with the screen of a small touch panel.
type tab struct {
	*testing.T
	ctx context.Context
}

func openTab(t *testing.T, url string) tab {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(peer.Program(t, "chromium")),
		chromedp.DisableGPU,
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
	)
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, expire := context.WithTimeout(context.Background(), 4*time.Minute)
	ctx, quit := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(func() { closeTab(); quit(); expire() })
	b := tab{t, ctx}
	b.do(chromedp.EmulateViewport(1024, 600, chromedp.EmulateTouch), chromedp.Navigate(url))
	return b
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.Fatal(err)
	}
}

// until waits for an expression to be true.
func (b tab) until(expression string) {
	b.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		so, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("Boolean("+expression+")"))
		if so {
			return
		}
		if time.Now().After(deadline) {
			text, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string]("document.body.innerText"))
			b.Fatalf("%s does not come true (%v) on the page:\n%s", expression, err, text)
		}
	}
}

// sees waits until an element is shown with a text.
func (b tab) sees(selector, text string) {
	b.Helper()
	const shows = "(e => e?.checkVisibility() && e.textContent.includes(%q))(document.querySelector(%q))"
	b.until(fmt.Sprintf(shows, text, selector))
}

// press clicks where an element is, so anything that covers it gets the click instead.
func (b tab) press(selector string) {
	b.Helper()
	b.sees(selector, "")
	const centre = "(r => [r.x + r.width/2, r.y + r.height/2])(document.querySelector(%q).getBoundingClientRect())"
	at, err := chromedp.Run(b.ctx, chromedp.Evaluate[[]float64](fmt.Sprintf(centre, selector)))
	if err != nil {
		b.Fatal(err)
	}
	b.do(chromedp.MouseClickXY(at[0], at[1]))
}

// answers waits for a dialog and types into it, with the keyboard alone.
func (b tab) answers(title, keys string) {
	b.Helper()
	b.sees("dialog h2", title)
	b.do(chromedp.KeyEvent(keys))
}

func (b tab) shoot(name string, pages ...string) {
	b.Helper()
	for _, page := range pages {
		if page != "" {
			b.press(`nav [href="#` + page + `"]`)
			b.sees("#"+page, "")
		}
		b.until("document.documentElement.scrollWidth <= 1024 && document.documentElement.scrollHeight <= 600")
		if *screenshots != "" {
			time.Sleep(300 * time.Millisecond)
			picture, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
			if err != nil || os.WriteFile(filepath.Join(*screenshots, name+"-"+page+".png"), picture, 0o644) != nil {
				b.Fatal(err)
			}
		}
	}
}
