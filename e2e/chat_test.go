package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"offhook/configs"
	"offhook/internal/record"
)

const textAgent = "writer"

func inText(agent *configs.AgentConfig) {
	agent.Channel, agent.Greeting, agent.STT, agent.TTS = configs.Text, "", nil, nil
}

// A chatMessage is the body of POST /v1/chat.
type chatMessage struct {
	AgentID  string            `json:"agent_id"`
	Key      string            `json:"contact_key,omitempty"`
	Message  string            `json:"message"`
	Userdata map[string]string `json:"userdata,omitempty"`
}

type chatReply struct {
	CallID string `json:"call_id"`
	Reply  string `json:"reply"`
}

// Write sends a message to textAgent, and returns the record of its window.
func (s *scene) Write(key, text string, userdata map[string]string) record.Call {
	s.Helper()
	var reply chatReply
	s.API("POST", "/v1/chat", chatMessage{textAgent, key, text, userdata}, &reply)
	s.Want(reply.Reply == acknowledgement, "the reply is %+v", reply)
	return s.Record(reply.CallID, func(call record.Call) bool { return len(said(call, record.Assistant)) > 0 })
}

func TestQuietThreadGoesOnInANewWindow(t *testing.T) {
	for _, initialize := range []bool{true, false} {
		t.Run(fmt.Sprint("initialize_userdata ", initialize), func(t *testing.T) {
			s := newScene(t)
			s.Publish(textAgent, inText, func(agent *configs.AgentConfig) {
				agent.TurnHandling.MaxSilence, agent.Conversation.InitializeUserdata = 1, &initialize
			})
			first := s.Record(s.Write("ada", askHours, map[string]string{"plan": "gold"}).ID, ended)
			s.Want(first.EndReason == record.Inactivity && first.Analysis == nil, "the window is %+v", first)
			second := s.Write("ada", askParking, nil)
			told := s.Chat(askParking).String()
			s.Want(second.ID != first.ID && second.ConversationID == first.ConversationID, "the windows are %+v and %+v", first, second)
			s.Want(strings.Contains(told, askHours) && strings.Contains(told, "gold") == initialize, "the model was told:\n%s", told)
		})
	}
}

func TestMessagesAtOnceTakeTurnsInOneWindow(t *testing.T) {
	const messages = 12
	s := newScene(t)
	s.Publish(textAgent, inText)
	var senders sync.WaitGroup
	answers, failures, ctx := make([]chatReply, messages), make([]error, messages), s.Soon()
	for i := range messages {
		senders.Go(func() {
			text := fmt.Sprint("message ", i)
			failures[i] = s.Node.Do(ctx, "POST", "/v1/chat", chatMessage{textAgent, "ada", text, map[string]string{text: "sent"}}, &answers[i])
		})
	}
	senders.Wait()
	for i, answer := range answers {
		s.Want(failures[i] == nil && answer == chatReply{answers[0].CallID, acknowledgement}, "message %d got %+v, %v", i, answer, failures[i])
	}
	call := s.Record(answers[0].CallID, func(call record.Call) bool { return len(call.Timeline) == 2*messages })
	for i, entry := range call.Timeline {
		s.Want((entry.Role == record.User) == (i%2 == 0), "the timeline is %+v", call.Timeline)
	}
	userdata := s.UserdataOf(call.ContactID)
	s.Want(strings.Count(userdata, "sent") == messages, "the contact has %s", userdata)
}

func TestMessagesWithNoKeyStandAlone(t *testing.T) {
	s := newScene(t)
	s.Publish(textAgent, inText)
	first, second := s.Write("", askHours, nil), s.Write("  ", askParking, nil)
	told := s.Chat(askParking).String()
	s.Want(first.ContactID != second.ContactID && !strings.Contains(told, askHours), "the model was told:\n%s", told)
	s.Record(first.ID, ended)
	s.Refused(http.StatusUnprocessableEntity, "POST", "/v1/chat", chatMessage{AgentID: textAgent, Message: " "})
	s.Refused(http.StatusUnprocessableEntity, "POST", "/v1/chat", chatMessage{AgentID: "nobody", Message: askHours})
}

func TestReplyIsStreamed(t *testing.T) {
	s := newScene(t)
	s.Publish(textAgent, inText)
	request, err := http.NewRequestWithContext(s.Soon(), http.MethodPost, "http://"+s.Node.HTTP+"/v1/chat",
		strings.NewReader(`{"agent_id":"`+textAgent+`","message":"Hello.","stream":true}`))
	s.Check(err)
	request.Header = http.Header{"Authorization": {"Bearer " + s.Node.Key}, "Content-Type": {"application/json"}}
	response, err := http.DefaultClient.Do(request)
	s.Check(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	s.Check(err)

	var data struct{ Text, Reply string }
	var name, pieces string
	for event := range strings.SplitSeq(strings.TrimSpace(string(body)), "\n\n") {
		name, event, _ = strings.Cut(event, "\ndata: ")
		if s.Check(json.Unmarshal([]byte(event), &data)); name == "event: delta" {
			pieces += data.Text
		}
	}
	s.Want(pieces == acknowledgement && name == "event: done" && data.Reply == acknowledgement, "the stream was:\n%s", body)
}
