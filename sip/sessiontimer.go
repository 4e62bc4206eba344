package sip

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	sipgo "github.com/emiago/sipgo/sip"

	"offhook/internal/record"
)

const (
	// minSessionInterval is the lowest that RFC 4028 §4 allows.
	minSessionInterval = 90 * time.Second
	// sessionInterval is what we ask for as the caller, as the same section recommends.
	sessionInterval = 30 * time.Minute
)

// A sessionTimer is an agreement to refresh a call, so that proxies and peers can tell that it is
// still alive (RFC 4028). The zero value is no agreement.
type sessionTimer struct {
	interval     time.Duration
	minimum      time.Duration // the largest Min-SE on the path, if one was named
	weRefresh    bool
	peerSupports bool
}

// timerAskedBy returns the timer that we agree to for a peer's INVITE or UPDATE (RFC 4028 §9).
func timerAskedBy(request *sipgo.Request) (sessionTimer, *refusal) {
	interval, refresher := intervalIn(request, "Session-Expires")
	if interval == 0 {
		return sessionTimer{}, nil
	}
	supports := lists(request, "Supported", "timer") || lists(request, "Require", "timer")
	if interval < minSessionInterval && supports {
		return sessionTimer{}, &refusal{status: statusIntervalTooSmall, headers: []sipgo.Header{minSE(minSessionInterval)}}
	}
	minimum, _ := intervalIn(request, "Min-SE")
	return sessionTimer{max(interval, minSessionInterval), minimum, refresher == "uas" || !supports, supports}, nil
}

// intervalIn reads Session-Expires or Min-SE. The interval is zero if it is missing or malformed.
func intervalIn(message sipgo.Message, header string) (interval time.Duration, refresher string) {
	lines := values(message, header)
	if len(lines) == 0 {
		return 0, ""
	}
	value, params := cutParameters(lines[0])
	seconds, err := strconv.ParseUint(value, 10, 32)
	if err != nil {
		return 0, ""
	}
	refresher, _ = parameter(params, "refresher")
	return time.Duration(seconds) * time.Second, strings.ToLower(refresher)
}

func minSE(interval time.Duration) sipgo.Header {
	return sipgo.NewHeader("Min-SE", strconv.Itoa(int(interval.Seconds())))
}

func (t sessionTimer) sessionExpires(refresher string) sipgo.Header {
	return sipgo.NewHeader("Session-Expires", fmt.Sprintf("%d;refresher=%s", t.interval/time.Second, refresher))
}

// requestHeaders ask for the timer in a first INVITE, and leave it to the peer who refreshes (RFC 4028 §7.1).
func (t sessionTimer) requestHeaders() []sipgo.Header {
	headers := []sipgo.Header{sipgo.NewHeader("Session-Expires", strconv.Itoa(int(t.interval.Seconds())))}
	if t.minimum > 0 {
		headers = append(headers, minSE(t.minimum))
	}
	return headers
}

func (t sessionTimer) responseHeaders() []sipgo.Header {
	if t.interval == 0 {
		return nil
	}
	refresher := "uac"
	if t.weRefresh {
		refresher = "uas"
	}
	headers := []sipgo.Header{t.sessionExpires(refresher)}
	if t.peerSupports {
		headers = append(headers, sipgo.NewHeader("Require", "timer"))
	}
	return headers
}

// grantedBy returns the timer after the 2xx to our INVITE or UPDATE (RFC 4028 §7.2).
func (t sessionTimer) grantedBy(response *sipgo.Response) sessionTimer {
	if interval, refresher := intervalIn(response, "Session-Expires"); interval > 0 {
		t.interval, t.weRefresh = max(interval, minSessionInterval), refresher != "uas"
	}
	return t
}

// restartTimer counts from now to our refresh, or to giving up on the peer's (RFC 4028 §10).
func (c *Call) restartTimer(t sessionTimer) {
	c.timer = t
	switch {
	case t.interval == 0:
		c.refresh.stop()
	case t.weRefresh:
		c.refresh.set(t.interval / 2)
	default:
		c.refresh.set(t.interval - min(transactionTimeout, t.interval/3))
	}
}

func (c *Call) sessionDue() {
	switch {
	case isClosed(c.done), c.phase == terminated:
	case !c.timer.weRefresh:
		c.end(record.SignallingTimeout)
	case c.unacked != nil || c.reinviting: // one INVITE at a time (RFC 3261 §14.1)
		c.refresh.set(t2)
	default:
		c.sendRefresh()
	}
}

// sendRefresh sends an UPDATE where the peer takes one, and else an INVITE that changes nothing.
func (c *Call) sendRefresh() {
	method := sipgo.INVITE
	if c.dialog.allowsUpdate {
		method = sipgo.UPDATE
	}
	request := c.nextRequest(method)
	for _, header := range append(c.dialog.introduction(), c.timer.sessionExpires("uac"), minSE(max(c.timer.minimum, minSessionInterval))) {
		request.AppendHeader(header)
	}
	if c.reinviting = request.IsInvite(); c.reinviting {
		attach(request, c.session.Description())
	}
	c.send(request, func(response *sipgo.Response, tx *sipgo.ClientTx) {
		c.reinviting = false
		if !response.IsSuccess() {
			c.refreshFailed(method, response, tx != nil)
			return
		}
		c.dialog.retarget(response, response.Contact())
		if request.IsInvite() {
			c.acknowledge(tx)
			if len(response.Body()) > 0 { // some peers do not answer an offer that changes nothing
				c.takeAnswer(response)
			}
		}
		c.restartTimer(c.timer.grantedBy(response))
	})
}

func (c *Call) refreshFailed(method sipgo.RequestMethod, response *sipgo.Response, heard bool) {
	minimum, _ := intervalIn(response, "Min-SE")
	switch status := response.StatusCode; {
	case !heard, status == sipgo.StatusRequestTimeout, status == noSuchCall.status:
		c.end(record.SignallingTimeout)
	case c.timer.interval == 0 || !c.timer.weRefresh: // a request that crossed ours changed the terms
	case status == sipgo.StatusRequestPending && c.dialog.caller:
		c.refresh.set(2100*time.Millisecond + rand.N(1900*time.Millisecond))
	case status == sipgo.StatusRequestPending:
		// The wait of the side that did not choose the Call-ID (RFC 3261 §14.1).
		c.refresh.set(rand.N(2 * time.Second))
	case status == statusIntervalTooSmall && minimum > c.timer.interval:
		c.timer.interval, c.timer.minimum = minimum, minimum
		c.refresh.set(t1)
	case method == sipgo.UPDATE && (status == sipgo.StatusMethodNotAllowed || status == sipgo.StatusNotImplemented):
		c.dialog.allowsUpdate = false
		c.refresh.set(0)
	default: // the peer is there, so the call goes on; try again before the session expires
		c.refresh.set(c.timer.interval / 8)
	}
}
