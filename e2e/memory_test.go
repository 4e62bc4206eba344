package e2e

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"offhook/configs"
	"offhook/internal/bench/launch"
	"offhook/internal/fake"
	"offhook/internal/record"
)

func withContext(mode string) edit {
	return func(agent *configs.AgentConfig) { agent.Conversation.Context = mode }
}

func withRemember(agent *configs.AgentConfig) { agent.BuiltinTools = []string{configs.Remember} }

func remembering(key, value string) fake.Reply {
	return fake.Reply{Calls: []fake.Function{{Name: configs.Remember, Arguments: `{"key":"` + key + `","value":"` + value + `"}`}}}
}

// Visit makes a whole call with one question, and returns its record and what the model was told.
func (s *scene) Visit(from, question string) (record.Call, fake.Chat) {
	s.Helper()
	p := s.Call(from)
	chat := p.Ask(question)
	return p.End(), chat
}

// UserdataOf returns a contact's userdata as JSON.
func (s *scene) UserdataOf(contactID string) string {
	s.Helper()
	var contact struct{ Userdata json.RawMessage }
	s.API("GET", "/v1/contacts/"+contactID, nil, &contact)
	return string(contact.Userdata)
}

func TestNoneLoadsNothingAndLosesNothing(t *testing.T) {
	s := newScene(t)
	s.Announce(announcement{From: firstCaller, Userdata: map[string]string{"name": "Ada"}})
	first, _ := s.Visit(firstCaller, askHours)
	second, chat := s.Visit(firstCaller, askParking)
	s.Want(!strings.Contains(chat.String(), askHours) && !strings.Contains(chat.String(), "Ada"), "the model was told:\n%s", chat)
	s.Want(first.ContactID == second.ContactID && first.ConversationID != second.ConversationID, "the records are %+v and %+v", first, second)
	s.Want(s.UserdataOf(first.ContactID) == `{"name":"Ada"}`, "the contact has %s", s.UserdataOf(first.ContactID))
}

func TestSummaryBriefsTheSamePersonOnly(t *testing.T) {
	s := newScene(t, withContext(configs.Summary), withRemember)
	s.Script(replies{askHours: remembering("name", "Ada")})
	first, _ := s.Visit(firstCaller, askHours)
	summary := s.Analysed(first.ID, record.AnalysisCompleted).Summary

	second, chat := s.Visit("4155550101", askParking)
	s.Want(strings.Contains(string(chat.Messages[0].Content), summary) && chat.Messages[1].Content == launch.Prompt &&
		strings.Contains(chat.String(), `"name":"Ada"`) && !strings.Contains(chat.String(), askHours), "the model was told:\n%s", chat)
	s.Want(slices.Equal(second.Context.Loaded, []string{first.ID}), "the record says %+v", second.Context)

	_, chat = s.Visit(secondCaller, askParking)
	s.Want(chat.Messages[0].Content == launch.Prompt && !strings.Contains(chat.String(), "Ada"), "another caller's model was told:\n%s", chat)
}

func TestCallerWhoRingsStraightBackIsKnown(t *testing.T) {
	s := newScene(t, withContext(configs.Summary))
	s.AnalyseWith(func(fake.Chat) fake.Reply { return fake.Reply{Stall: time.Hour} })
	first, _ := s.Visit(firstCaller, askHours)
	_, chat := s.Visit(firstCaller, askParking)
	s.Want(strings.Contains(string(chat.Messages[0].Content), `Caller: "`+askHours+`"`), "the model was told:\n%s", chat)
	s.Analysed(first.ID, record.AnalysisPending)
}

func TestTranscriptIsReplayed(t *testing.T) {
	s := newScene(t, withContext(configs.Transcript), withRemember)
	s.Script(replies{askHours: remembering("name", "Ada")})
	first, _ := s.Visit(firstCaller, askHours)
	second, chat := s.Visit(firstCaller, askParking)
	replay, current, _ := strings.Cut(chat.String(), "system: All the messages above")
	s.Want(strings.Contains(replay, "user: "+askHours+"\nassistant: remember(") && strings.Contains(replay, "tool: Saved.") &&
		strings.Contains(current, "UTC") && strings.Contains(current, askParking), "the model was told:\n%s", chat)
	s.Want(first.ConversationID == second.ConversationID, "the conversations are %s and %s", first.ConversationID, second.ConversationID)
}

func TestWithheldCallersShareNothing(t *testing.T) {
	s := newScene(t, withContext(configs.Transcript))
	first, _ := s.Visit("anonymous", askHours)
	second, chat := s.Visit("anonymous", askParking)
	s.Want(first.ContactID != second.ContactID && !strings.Contains(chat.String(), askHours), "the model was told:\n%s", chat)
}

func TestTwoCallsAtOnceBothKeepTheirUserdata(t *testing.T) {
	s := newScene(t, withContext(configs.Summary), withRemember)
	s.Script(replies{askHours: remembering("name", "Ada"), askParking: remembering("car", "blue")})
	one, other := s.Call(firstCaller), s.Call(firstCaller)
	one.Ask(askHours)
	other.Ask(askParking)
	other.End()
	got := s.UserdataOf(one.End().ContactID)
	s.Want(got == `{"car":"blue","name":"Ada"}`, "the contact has %s", got)
}

func TestHistoryTooLongForTheModelIsLeftOut(t *testing.T) {
	s := newScene(t, withContext(configs.Transcript))
	s.Script(replies{askHours: remembering("note", strings.Repeat("long ", 400))})
	first, _ := s.Visit(firstCaller, askHours)
	s.Model.SetLimits(fake.Limits{ContextWindow: 400})
	second, chat := s.Visit(firstCaller, askParking)
	s.Want(slices.Equal(said(second, record.Assistant), []string{launch.Greeting, acknowledgement}) &&
		slices.Equal(second.Context.LeftOut, []string{first.ID}), "the record is %+v with %+v, and the model was told:\n%s", second, second.Context, chat)
}

func TestHandoffContexts(t *testing.T) {
	const prompt, opening, summary = "You handle billing for {{userdata.name}}.", "Billing here.", "Wants to park."
	for mode, want := range map[string][3]bool{ // the first question, the second, and the summary
		configs.Transcript: {true, true, false}, configs.Summary: {false, true, true}, configs.None: {},
	} {
		t.Run(mode, func(t *testing.T) {
			s := newScene(t)
			s.Publish("billing", func(agent *configs.AgentConfig) { agent.Prompt, agent.Greeting = prompt, "Never said." })
			s.Publish(launch.AgentID, func(agent *configs.AgentConfig) {
				agent.Handoffs = []configs.HandoffSettings{{Name: "billing", AgentID: "billing", Context: mode, RecentTurns: new(1)}}
			})
			handoff := fake.Function{Name: "handoff_to_billing"}
			if mode == configs.Summary {
				handoff.Arguments = `{"summary":"` + summary + `"}`
			}
			s.Model.SetScript(func(chat fake.Chat) fake.Reply {
				switch {
				case strings.Contains(chat.String(), "billing for Ada"):
					return fake.Reply{Say: opening}
				case chat.Answers(askParking):
					return fake.Reply{Calls: []fake.Function{handoff}}
				}
				return fake.Reply{Say: acknowledgement}
			})
			id := s.Announce(announcement{From: firstCaller, Userdata: map[string]string{"name": "Ada"}})
			p := s.Call(firstCaller)
			p.Ask(askHours)
			p.Ask(askParking)
			call := s.Record(id, func(call record.Call) bool { return len(said(call, record.Assistant)) == 3 })
			s.Want(said(call, record.Assistant)[2] == opening && len(call.Handoffs) == 1 && call.Handoffs[0].To == "billing", "the record is %+v", call)

			chats := s.Model.Chats()
			told := chats[len(chats)-1].String()
			got := [3]bool{strings.Contains(told, askHours), strings.Contains(told, askParking), strings.Contains(told, summary)}
			s.Want(got == want && !strings.Contains(told, launch.Prompt), "the target was told:\n%s", told)
		})
	}
}
