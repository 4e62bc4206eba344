package e2e

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"offhook/configs"
	"offhook/internal/bench/launch"
	"offhook/internal/caller"
	"offhook/internal/fake"
	"offhook/internal/record"
)

func TestContacts(t *testing.T) {
	s := newScene(t)
	s.Publish(textAgent, inText)
	call, _ := s.Visit(firstCaller, askHours)
	const g729 = 18
	refused := s.Phone(caller.Options{Number: firstCaller, Codecs: []caller.Codec{g729}})
	refused.Refused(488, launch.Number)
	s.Record(refused.ID(), ended)
	window := s.Write(firstCaller, askParking, nil) // a key that looks like a number is another person
	for query, want := range map[string]string{"number=(415)555-0101": call.ContactID, "contact_key=" + url.QueryEscape(firstCaller): window.ContactID} {
		var page struct{ Items []record.Contact }
		s.API("GET", "/v1/contacts?"+query, nil, &page)
		s.Want(len(page.Items) == 1 && page.Items[0].ID == want && call.ContactID != window.ContactID, "%s found %+v", query, page.Items)
	}

	path := "/v1/contacts/" + call.ContactID
	for _, step := range [][2]string{
		{`{"id":12345678901234567890,"car":{"make":"Fiat","colour":"red"}}`, `{"car":{"make":"Fiat","colour":"red"},"id":12345678901234567890}`},
		{`{"car":{"make":null}}`, `{"car":{"colour":"red"},"id":12345678901234567890}`},
		{`null`, `{}`},
	} {
		s.API("PATCH", path, json.RawMessage(`{"userdata":`+step[0]+`}`), nil, "Content-Type", "application/merge-patch+json")
		s.Want(s.UserdataOf(call.ContactID) == step[1], "after %s the contact has %s", step[0], s.UserdataOf(call.ContactID))
	}
	s.Refused(http.StatusUnprocessableEntity, "PATCH", path, json.RawMessage(`{"userdata":[1]}`))
	s.Refused(http.StatusNotFound, "PATCH", path+"0", json.RawMessage(`{"userdata":{}}`))

	var conversations struct{ Items []record.Conversation }
	s.API("GET", path+"/conversations", nil, &conversations)
	s.Want(len(conversations.Items) > 0, "there are no conversations")
	var whole struct{ Calls []record.Call }
	for _, conversation := range conversations.Items {
		s.API("GET", "/v1/conversations/"+conversation.ID, nil, &whole)
	}
	s.Want(len(whole.Calls) == 1 && said(whole.Calls[0], record.User)[0] == askHours, "the oldest conversation holds %+v", whole.Calls)
	s.API("GET", path+"/export", nil, &whole)
	s.Want(len(whole.Calls) == 2 && said(whole.Calls[0], record.User)[0] == askHours, "the export holds %+v", whole.Calls)
}

// FilesWith returns the files of the data directory that hold a text.
func (s *scene) FilesWith(text string) (files []string) {
	s.Helper()
	s.Check(filepath.WalkDir(s.Node.DataDir(), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(path)
		if bytes.Contains(content, []byte(text)) {
			files = append(files, entry.Name())
		}
		return err
	}))
	return files
}

func TestErasureLeavesNoByteOfAPerson(t *testing.T) {
	const secret, name, room, ticket, summary = "My code word is marmalade.", "Zebedee", "Penthouse", "T-7731-X", "Gave a code word."
	s := newScene(t, withContext(configs.Summary), withRemember)
	receiver := s.Endpoint(http.StatusServiceUnavailable, "{}")
	s.API("PUT", "/v1/webhooks/down", configs.Webhook{URL: receiver.URL}, nil)
	s.Publish(textAgent, inText)
	bystander := s.Write("bystander", askHours, nil)
	s.AnalyseWith(func(fake.Chat) fake.Reply { return fake.Reply{Say: `{"summary":"` + summary + `"}`} })
	s.Announce(announcement{
		From: firstCaller, Variables: map[string]string{"room": room}, Metadata: map[string]string{"ticket": ticket}, Userdata: map[string]string{"name": name},
	})
	first, _ := s.Visit(firstCaller, secret)
	s.Analysed(first.ID, record.AnalysisCompleted)
	live := s.Call(firstCaller)
	live.Ask(askParking)
	liveID := live.ID()
	s.Eventually("a webhook is waiting to be retried", func() bool { return len(receiver.Requests()) > 1 })
	traces := []string{firstCaller[2:], secret, askParking, name, room, ticket, summary, first.ContactID}
	for _, trace := range traces {
		s.Want(len(s.FilesWith(trace)) > 0, "%q was never stored", trace)
	}

	s.API("DELETE", "/v1/contacts/"+first.ContactID, nil, nil)
	_, err := live.AwaitRequest(s.Soon(), "BYE")
	s.Check(err)
	for _, path := range []string{"contacts/" + first.ContactID, "calls/" + first.ID, "calls/" + liveID, "conversations/" + first.ConversationID} {
		s.Refused(http.StatusNotFound, "GET", "/v1/"+path, nil)
	}
	for _, trace := range traces {
		s.Want(len(s.FilesWith(trace)) == 0, "%q is still in %q", trace, s.FilesWith(trace))
	}
	s.Want(s.Write("bystander", "Still there?", nil).ID == bystander.ID, "another person's window was closed")
}

func TestErasedCallIsNotReplayed(t *testing.T) {
	s := newScene(t)
	s.Publish(textAgent, inText)
	first := s.Write("ada", askHours, nil)
	s.API("DELETE", "/v1/calls/"+first.ID, nil, nil)
	second := s.Write("ada", askParking, nil)
	s.Want(second.ContactID == first.ContactID && len(second.Context.Loaded) == 0 && len(s.FilesWith(askHours)) == 0, "the next window is %+v", second)
}
