//go:build interop

package e2e

import (
	"context"
	"os"
	"os/exec"
	"slices"

	"github.com/chromedp/chromedp"
)

// Chromium starts a headless browser of the test's own, whose microphone is a fake that pages may
// use without asking, and returns its first tab.
func (s *scene) Chromium(options ...chromedp.ExecAllocatorOption) context.Context {
	s.Helper()
	path, err := exec.LookPath("chromium")
	s.Want(err == nil, "these tests need chromium on PATH: %v", err)
	usual := []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"),
		chromedp.Flag("use-fake-device-for-media-stream", true), chromedp.Flag("use-fake-ui-for-media-stream", true),
		chromedp.Flag("allow-loopback-in-peer-connection", true),
	}
	allocator, stop := chromedp.NewExecAllocator(context.Background(), slices.Concat(chromedp.DefaultExecAllocatorOptions[:], usual, options)...)
	s.Cleanup(stop)
	tab, closeTab := chromedp.NewContext(allocator)
	s.Cleanup(closeTab)
	s.Check(chromedp.Do(tab))
	return tab
}
