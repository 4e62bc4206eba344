//go:build interop

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"offhook/configs"
	"offhook/internal/audio"
	"offhook/internal/bench/launch"
	"offhook/internal/fake"
	"offhook/internal/record"
)

// A visitor has testdata/site.html open, on another origin than the node's.
type visitor struct {
	*scene
	tab    context.Context
	origin string
}

// A pageEvent is what the page has noted of one of the module's events.
type pageEvent struct {
	Type   string  `json:"type"`
	State  string  `json:"state"`
	Role   string  `json:"role"`
	Text   string  `json:"text"`
	Reason string  `json:"reason"`
	Error  string  `json:"error"`
	MS     float64 `json:"ms"`
}

// Visitor opens the site in a browser whose microphone says askHours every few seconds.
func (s *scene) Visitor(options ...chromedp.ExecAllocatorOption) *visitor {
	s.Helper()
	speech, pause := filepath.Join(s.TempDir(), "speech.wav"), make([]int16, 5*fake.Rate/2)
	s.Check(os.WriteFile(speech, audio.WAV(slices.Concat(pause, fake.Phrase(askHours), pause), fake.Rate), 0o600))
	site := httptest.NewServer(http.FileServer(http.Dir("testdata")))
	s.Cleanup(site.Close)
	browser := s.Chromium(append(options, chromedp.Flag("use-file-for-fake-audio-capture", speech))...)
	tab, closeTab := chromedp.NewContext(browser)
	s.Cleanup(closeTab)
	s.Check(chromedp.Do(tab, chromedp.Navigate(site.URL+"/site.html?node=http://"+s.Node.HTTP)))
	v := &visitor{s, tab, site.URL}
	v.Until(`'dial' in window`)
	return v
}

func inPage[T any](v *visitor, expression string) T {
	v.Helper()
	value, err := chromedp.Run(v.tab, chromedp.Evaluate[T]("(async () => "+expression+")()", chromedp.EvalAwaitPromise))
	v.Check(err)
	return value
}

// Until waits for an expression to be true in the page.
func (v *visitor) Until(expression string) {
	v.Helper()
	v.Eventually(expression, func() bool { return inPage[bool](v, expression) })
}

// Dial calls startCall, with one of the page's microphones or else the module's own.
func (v *visitor) Dial(options map[string]string, microphone string) {
	v.Helper()
	encoded, err := json.Marshal(options)
	v.Check(err)
	inPage[bool](v, fmt.Sprintf("dial(%s, %q)", encoded, microphone))
}

// Ticket creates a call as a back end would, and returns its id and the options for startCall.
func (v *visitor) Ticket(contactKey string) (id string, options map[string]string) {
	v.Helper()
	var created struct {
		ID    string `json:"call_id"`
		URL   string `json:"whip_url"`
		Token string `json:"token"`
	}
	v.API("POST", "/v1/sip/calls/browser", map[string]string{"agent_id": launch.AgentID, "contact_key": contactKey}, &created)
	return created.ID, map[string]string{"whipUrl": created.URL, "token": created.Token}
}

// Join creates a call and dials it.
func (v *visitor) Join(contactKey, microphone string) (id string) {
	v.Helper()
	id, options := v.Ticket(contactKey)
	v.Dial(options, microphone)
	return id
}

// Sees waits for an event with the fields that want has, and returns it.
func (v *visitor) Sees(want pageEvent) pageEvent {
	v.Helper()
	for ctx := v.Soon(); ; time.Sleep(50 * time.Millisecond) {
		seen := inPage[[]pageEvent](v, "seen")
		for _, got := range seen {
			if want.MS, want.Error = got.MS, got.Error; got == want {
				return got
			}
		}
		v.Want(ctx.Err() == nil, "the page never saw %+v, only %+v", want, seen)
	}
}

var (
	greeted  = pageEvent{Type: "entry", Role: "assistant", Text: launch.Greeting}
	asked    = pageEvent{Type: "entry", Role: "user", Text: askHours}
	speaking = pageEvent{Type: "state", State: "speaking"}
)

func TestInteropBrowserCall(t *testing.T) {
	s := newScene(t, withRemember)
	s.Model.SetScript(func(chat fake.Chat) fake.Reply {
		if chat.Last().Role == "user" {
			return remembering("tier", "platinum")
		}
		return fake.Reply{Say: acknowledgement}
	})
	v := s.Visitor()
	id, options := v.Ticket("")
	v.Dial(options, "raw")
	t.Logf("from startCall to the greeting: %.0f ms", v.Sees(speaking).MS)
	v.Sees(greeted)
	v.Until(`!player.paused && await received('totalAudioEnergy') > 0.005`)
	v.Sees(pageEvent{Type: "caption", Role: "user", Text: askHours})
	v.Sees(asked)
	v.Sees(pageEvent{Type: "entry", Role: "assistant", Text: acknowledgement})
	shown := inPage[string](v, "JSON.stringify(seen)")
	s.Want(!strings.Contains(shown, "platinum") && !strings.Contains(shown, `"tool"`), "the page was shown a tool call: %s", shown)

	again := inPage[int](v, fmt.Sprintf(`(await fetch(%q, {method: 'POST', body: peer.localDescription.sdp,
		headers: {Authorization: 'Bearer %s', 'Content-Type': 'application/sdp'}})).status`, options["whipUrl"], options["token"]))
	s.Want(again == http.StatusConflict, "a second offer got %d", again)

	inPage[bool](v, "(call.hangUp(), true)")
	call := s.Record(id, ended)
	s.Want(call.Direction == record.Browser && call.EndReason == record.UserHangup && slices.Contains(said(call, record.User), askHours) &&
		len(said(call, record.Tool)) > 0, "the record is %+v", call)
}

func TestInteropBrowserRemembersOnlyAContactKey(t *testing.T) {
	s := newScene(t, withContext(configs.Transcript))
	v := s.Visitor()
	// visit returns how often the model was shown the greeting, which is once for each call that it knows of.
	visit := func(contactKey string) (greetings int) {
		id := v.Join(contactKey, "raw")
		v.Sees(asked)
		v.Sees(pageEvent{Type: "entry", Role: "assistant", Text: acknowledgement})
		s.API("POST", "/v1/sip/calls/"+id+"/hangup", nil, nil)
		v.Sees(pageEvent{Type: "ended", Reason: "api_hangup"})
		s.Record(id, ended)
		chats := s.Model.Chats()
		return strings.Count(fmt.Sprint(chats[len(chats)-1].Messages), strings.Fields(launch.Greeting)[0])
	}
	got := []int{visit("ada"), visit("ada"), visit(""), visit("")}
	s.Want(slices.Equal(got, []int{1, 2, 1, 1}), "the model knew of %v calls", got)
}

func TestInteropBrowserWithPublishableKeyUntilTabCloses(t *testing.T) {
	s := newScene(t)
	v := s.Visitor()
	keyFor := func(origin string) map[string]string {
		var key struct{ Secret string }
		s.API("POST", "/v1/keys", configs.KeyTerms{Name: "site", Scope: configs.PublishableScope, AgentID: launch.AgentID, Origins: []string{origin}}, &key)
		return map[string]string{"publishableKey": key.Secret, "agentId": launch.AgentID}
	}
	v.Dial(keyFor("https://shop.example"), "")
	failure := v.Sees(pageEvent{Type: "ended", Reason: "failed"}).Error
	s.Want(strings.Contains(failure, v.origin), "the error is %q", failure)

	v.Dial(keyFor(v.origin), "")
	t.Logf("from startCall to the greeting: %.0f ms", v.Sees(speaking).MS)
	s.Check(chromedp.Cancel(v.tab))
	call := s.Record(s.Find(func(record.CallSummary) bool { return true }), ended)
	s.Want(call.EndReason == record.UserHangup, "the call ended with %s", call.EndReason)
}

func TestInteropBrowserOffersSoundButton(t *testing.T) {
	v := newScene(t).Visitor(chromedp.Flag("autoplay-policy", "document-user-activation-required"), chromedp.Flag("use-fake-ui-for-media-stream", false))
	const button = `document.querySelector('.offhook-sound')`
	v.Join("", "uncaptured")
	inPage[bool](v, `!!call.on('audioblocked', (event) => event.preventDefault())`)
	v.Sees(pageEvent{Type: "audioblocked"})
	v.Want(inPage[bool](v, "!"+button), "the page handles the refusal, and got the button too")
	inPage[bool](v, "(call.hangUp(), true)")

	v.Join("", "uncaptured")
	v.Until("player.paused && !!" + button)
	v.Check(chromedp.Do(v.tab, chromedp.Click(".offhook-sound")))
	v.Until("!player.paused && !" + button)
}

func TestInteropBrowserExplainsRefusedMicrophone(t *testing.T) {
	s := newScene(t)
	v := s.Visitor(chromedp.Flag("use-fake-ui-for-media-stream", "deny"))
	id := v.Join("", "")
	failure := v.Sees(pageEvent{Type: "ended", Reason: "failed"}).Error
	s.Want(strings.Contains(failure, "microphone is blocked"), "the error is %q", failure)
	s.Want(s.Record(id, ended).EndReason == record.Cancelled, "the call was not cancelled")
}

func TestInteropBrowserRestartsICE(t *testing.T) {
	s := newScene(t)
	v := s.Visitor()
	id := v.Join("", "raw")
	v.Sees(greeted)
	const fragment = `peer.remoteDescription.sdp.match(/ice-ufrag:.*/)[0]`
	before := inPage[string](v, fragment)
	inPage[bool](v, `dispatchEvent(new Event('online'))`)
	v.Until(fmt.Sprintf("%s !== %q && (seen.length = 0, true)", fragment, before))
	v.Sees(asked)
	v.Sees(pageEvent{Type: "entry", Role: "assistant", Text: acknowledgement})
	replies := said(s.Record(id, func(record.Call) bool { return true }), record.Assistant)
	s.Want(!slices.Contains(replies[1:], launch.Greeting), "the agent said %q", replies)
}
