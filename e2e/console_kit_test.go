//go:build interop

package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/creack/pty"
)

// An operator is a browser on the console. Errors in its log, failed requests and requests to
// other hosts fail the test.
type operator struct {
	*visitor

	mu     sync.Mutex
	faults []string
}

// SignInLink restarts the node on a terminal, which is where it prints the link.
func (s *scene) SignInLink() string {
	s.Helper()
	screen, terminal, err := pty.Open()
	s.Check(err)
	s.Cleanup(func() { terminal.Close(); screen.Close() })
	s.Node.Terminal = terminal
	s.Check(s.Node.Restart(s.Context()))
	link := make(chan string, 1)
	go func() {
		for lines := bufio.NewScanner(screen); lines.Scan(); {
			if strings.Contains(lines.Text(), "#code=") {
				link <- strings.TrimSpace(lines.Text())
				break
			}
		}
		_, _ = io.Copy(io.Discard, screen)
	}()
	s.Eventually("the node prints a link", func() bool { return len(link) > 0 })
	return <-link
}

// Operator opens an address of the console.
func (s *scene) Operator(address string) *operator {
	s.Helper()
	o := &operator{visitor: &visitor{scene: s, tab: s.Chromium()}}
	log, requests := chromedp.Console(o.tab), chromedp.Events(o.tab, network.RequestWillBeSent)
	go func() {
		// The browser logs failed requests and breaches of the page's policy as errors.
		for message, err := range log {
			if err == nil && (message.IsException() || message.Type == "error") {
				o.fault(message.String())
			}
		}
	}()
	go func() {
		for sent, err := range requests {
			if err == nil && !strings.HasPrefix(strings.TrimPrefix(sent.Request.URL, "blob:"), "http://"+s.Node.HTTP+"/") && !strings.HasPrefix(sent.Request.URL, "data:") {
				o.fault("a request to " + sent.Request.URL)
			}
		}
	}()
	s.Cleanup(func() {
		if faults := o.takeFaults(); len(faults) > 0 {
			s.Errorf("the browser reported:\n%s", strings.Join(faults, "\n"))
		}
	})
	s.Check(chromedp.Do(o.tab, chromedp.EmulateViewport(1280, 900), chromedp.Navigate(address)))
	return o
}

func (o *operator) fault(text string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.faults = append(o.faults, text)
}

func (o *operator) takeFaults() (faults []string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	faults, o.faults = o.faults, nil
	return faults
}

// WasRefused waits for the one failed request that a step was meant to cause.
func (o *operator) WasRefused(status int) {
	o.Helper()
	var faults []string
	o.Eventually("a request fails", func() bool { faults = o.takeFaults(); return len(faults) > 0 })
	o.Want(len(faults) == 1 && strings.Contains(faults[0], fmt.Sprint("status of ", status)), "the browser reported %q", faults)
}

// script fills a piece of JavaScript with texts, as literals.
func script(format string, texts ...string) string {
	literals := make([]any, len(texts))
	for i, text := range texts {
		literals[i], _ = json.Marshal(text)
	}
	return fmt.Sprintf(format, literals...)
}

// Reads waits until the page has loaded and shows some texts.
func (o *operator) Reads(texts ...string) {
	o.Helper()
	for _, text := range texts {
		o.Until(script(`!document.querySelector('[aria-busy]') && document.body.innerText.includes(%s)`, text))
	}
}

// Open goes to a page, and waits for some texts on it.
func (o *operator) Open(page string, texts ...string) {
	o.Helper()
	inPage[string](o.visitor, script(`location.hash = %s`, "#/"+page))
	o.Reads(texts...)
}

// Press clicks the button, link or fold that starts with a text, within the dialog if one is open.
func (o *operator) Press(text string) {
	o.Helper()
	o.Until(script(`[...(document.querySelector('dialog') ?? document).querySelectorAll('button, a, summary, .switcher label')]
		.filter(e => e.innerText.trim().startsWith(%s) && e.ariaDisabled != 'true').slice(0, 1).some(e => (e.click(), true))`, text))
}

// Fill sets the control that a selector finds.
func (o *operator) Fill(selector, value string) {
	o.Helper()
	o.Until(script(`[document.querySelector(%s)].some(e => e && (e.value = %s, e.value == %[2]s) &&
		['input', 'change'].every(type => e.dispatchEvent(new Event(type, {bubbles: true}))))`, selector, value))
}

// field selects the control of a field in a request's body.
func field(path string) string { return `[id="body.` + path + `"]` }

// Inspect checks that the page's controls have labels and that it fits a phone. If
// OFFHOOK_SCREENSHOTS names a folder, it saves the page there in both themes and at phone width.
func (o *operator) Inspect(name string) {
	o.Helper()
	unlabelled := inPage[string](o.visitor, `[...document.querySelectorAll('input, select, textarea')].filter(e => !e.labels.length && !e.ariaLabel).map(e => e.outerHTML).join()`)
	o.Want(unlabelled == "", "%s has controls with no label: %s", name, unlabelled)
	for _, view := range []struct {
		name, theme string
		width       int64
	}{{"phone", "light", 390}, {"dark", "dark", 1280}, {"light", "light", 1280}} {
		o.Check(chromedp.Do(o.tab, chromedp.EmulateViewport(view.width, 900)))
		o.Want(inPage[bool](o.visitor, `document.documentElement.scrollWidth <= innerWidth`), "%s is wider than %d pixels", name, view.width)
		if folder := os.Getenv("OFFHOOK_SCREENSHOTS"); folder != "" {
			inPage[string](o.visitor, script(`document.documentElement.dataset.theme = %s`, view.theme))
			height := inPage[int64](o.visitor, `document.documentElement.scrollHeight`)
			o.Check(chromedp.Do(o.tab, chromedp.EmulateViewport(view.width, height), chromedp.Sleep(50*time.Millisecond)))
			picture, err := chromedp.Run(o.tab, chromedp.CaptureScreenshot())
			o.Check(err)
			o.Check(os.WriteFile(filepath.Join(folder, name+"-"+view.name+".png"), picture, 0o600))
		}
	}
}
