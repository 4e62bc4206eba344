package call

import (
	"testing"
	"testing/synctest"
	"time"

	"offhook/configs"
	"offhook/internal/record"
)

func TestABrowserCallWaitsOneMinuteOrUntilDrain(t *testing.T) {
	m := bareManager(t)
	synctest.Test(t, func(t *testing.T) {
		m.draining = make(chan struct{}) // one of the bubble's own, so that its clock can move
		open := func() *Call {
			c := m.newCall(configs.DefaultTenant, record.Browser, configs.CallInput{})
			c.browser = newBrowser()
			c.register()
			go c.live(c.serveBrowser)
			return c
		}
		unused := open()
		time.Sleep(time.Minute - time.Millisecond)
		if unused.ctx.Err() != nil || m.awaited.Load() != 1 || m.VoiceCalls() != 0 {
			t.Errorf("the call is %v, with %d waiting and %d lines taken", unused.ctx.Err(), m.awaited.Load(), m.VoiceCalls())
		}
		drained := open()
		time.Sleep(time.Millisecond)
		synctest.Wait()
		m.Drain(t.Context())
		if unused.record.EndReason != record.Expired || drained.record.EndReason != record.Shutdown || m.awaited.Load() != 0 {
			t.Errorf("the calls ended %q and %q, and %d wait", unused.record.EndReason, drained.record.EndReason, m.awaited.Load())
		}
	})
}
