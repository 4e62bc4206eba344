package e2e

import (
	"bufio"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"offhook/api"
	"offhook/internal/record"
)

func (s *scene) followCall(id string) *bufio.Reader {
	s.Helper()
	r, err := http.NewRequestWithContext(s.Soon(), http.MethodGet, "http://"+s.Node.HTTP+"/v1/calls/"+id+"/events", nil)
	s.Check(err)
	r.Header.Set("Authorization", "Bearer "+s.Node.Key)
	response, err := http.DefaultClient.Do(r)
	s.Check(err)
	s.Cleanup(func() { response.Body.Close() })
	s.Want(response.Header.Get("Content-Type") == "text/event-stream", "got %s, %v", response.Status, response.Header)
	return bufio.NewReader(response.Body)
}

func TestLiveControlAndItsEvents(t *testing.T) {
	const notice = "We close soon."
	s := newScene(t)
	id := s.Announce(announcement{From: firstCaller})
	live, control := s.followCall(id), "/v1/sip/calls/"+id
	p := s.Call(firstCaller)
	asked := time.Now()
	s.API("POST", control+"/say", api.Words{Text: notice}, nil)
	p.Hear(asked, notice)
	early := ""
	for !strings.Contains(early, notice) {
		line, err := live.ReadString('\n')
		s.Check(err)
		early += line
	}
	p.Exchange("1")
	s.Want(strings.Contains(s.Chat(keyedOne).String(), notice), "the model does not know what was said for it")
	s.Refused(422, "POST", control+"/say", api.Words{Text: " "})
	s.API("POST", control+"/hangup", nil, nil)
	s.Want(p.AwaitHangup().EndReason == record.APIHangup, "the call ended for another reason")

	late, err := io.ReadAll(live)
	s.Check(err)
	order := regexp.MustCompile(`(?s)^event: status\n.*"pending".*"active".*event: entry\n.*` + notice + `.*"user".*event: ended\n[^\n]*"api_hangup"[^\n]*\n\n$`)
	s.Want(order.MatchString(early+string(late)), "the events are:\n%s%s", early, late)
	replay, err := io.ReadAll(s.followCall(id))
	s.Want(err == nil && strings.Count(string(replay), "event: entry") == strings.Count(early+string(late), "event: entry"), "the replay is %s, %v", replay, err)

	s.Refused(409, "POST", control+"/hangup", nil)
	s.Refused(409, "POST", control+"/say", api.Words{Text: notice})
	s.Refused(404, "POST", "/v1/sip/calls/unknown/hangup", nil)
	s.Refused(404, "GET", "/v1/calls/unknown/events", nil)
}
