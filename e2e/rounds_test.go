package e2e

import (
	"context"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"offhook/configs"
	"offhook/internal/bench/launch"
	"offhook/internal/fake"
	"offhook/internal/record"
)

// Equip gives the agent on the number these tools.
func (s *scene) Equip(tools ...configs.Tool) {
	s.Helper()
	s.Publish(launch.AgentID, func(agent *configs.AgentConfig) { agent.Tools = tools })
}

func toolAt(name, url string) configs.Tool {
	return configs.Tool{Name: name, Endpoint: configs.Endpoint{URL: url, TimeoutMS: 60000}}
}

func callsTo(names ...string) (reply fake.Reply) {
	for _, name := range names {
		reply.Calls = append(reply.Calls, fake.Function{Name: name})
	}
	return reply
}

// What the model gets for Key("1") and Key("2").
const keyedOne, keyedTwo = "[keypad] 1#", "[keypad] 2#"

// Key takes a turn with a key and #. Unlike speech, that is never cut short on a busy machine.
func (p phone) Key(key string) {
	p.s.Helper()
	_, err := p.Press(p.s.Soon(), key+"#")
	p.s.Check(err)
}

// Exchange takes a turn with a key, and waits until its acknowledgement has been played.
func (p phone) Exchange(key string) {
	p.s.Helper()
	replies := func(call record.Call) int {
		return strings.Count(strings.Join(said(call, record.Assistant), ""), acknowledgement)
	}
	id := p.ID()
	before := replies(p.s.Record(id, func(record.Call) bool { return true }))
	p.Key(key)
	p.s.Record(id, func(call record.Call) bool { return replies(call) > before })
}

// followUps returns the model requests that end in a tool's result.
func (s *scene) followUps() []fake.Chat {
	return slices.DeleteFunc(s.Model.Chats(), func(chat fake.Chat) bool { return chat.Last().Role != "tool" })
}

func TestToolsRunTogetherBehindAFiller(t *testing.T) {
	const filler = "One moment please."
	s := newScene(t)
	server, release := s.Held(`{"ok":true}`)
	slow := toolAt("second", server.URL)
	slow.Filler = filler
	s.Equip(toolAt("first", server.URL), slow)
	s.Script(replies{keyedOne: callsTo("first", "second")})
	p := s.Call(firstCaller)
	asked := time.Now()
	p.Key("1")
	s.Received(server, 2)
	p.Hear(asked, filler)
	released := time.Now()
	release()
	p.Hear(released, acknowledgement)
	followUps := s.followUps()
	s.Want(len(followUps) == 1 && strings.Count(followUps[0].String(), `tool: {"ok":true}`) == 2, "the follow-ups are %v", followUps)
}

func TestBadToolCallsBecomeShortResults(t *testing.T) {
	s := newScene(t)
	silent, _ := s.Held("")
	late, unused := toolAt("late", silent.URL), s.Endpoint(http.StatusOK, "{}")
	late.TimeoutMS = 50
	s.Equip(late, toolAt("failed", s.Endpoint(http.StatusBadGateway, "").URL), toolAt("garbled", unused.URL),
		toolAt("large", s.Endpoint(http.StatusOK, strings.Repeat("1", 1<<20)).URL), toolAt("page", s.Endpoint(http.StatusOK, "<html>").URL))
	reply := callsTo("late", "failed", "large", "page", "unheard_of", "garbled")
	reply.Calls[5].Arguments = `{"day":"Mon`
	s.Script(replies{keyedOne: reply})
	p := s.Ring(firstCaller)
	p.Exchange("1")
	results := said(p.End(), record.Tool)
	s.Want(len(results) == len(reply.Calls) && len(unused.Requests()) == 0, "the results are %q", results)
	for i, want := range []string{"outcome is unknown", "HTTP 502", "too large", "not JSON", "no tool called", "not a JSON object"} {
		s.Want(strings.Contains(results[i], want) && strings.Contains(s.followUps()[0].String(), results[i]), "the result %q lacks %q, or the model lacks it", results[i], want)
	}
}

func TestAnInterruptedToolFinishesAndIsRemembered(t *testing.T) {
	const booked = `{"booked":"B7"}`
	s := newScene(t)
	server, release := s.Held(booked)
	s.Equip(toolAt("book", server.URL))
	s.Script(replies{keyedOne: callsTo("book")})
	p := s.Ring(firstCaller)
	p.Key("1")
	s.Received(server, 1)
	p.Speak(fake.Phrase(askParking))
	release()
	// The model refuses a history that holds a call without its result.
	s.Record(p.ID(), func(call record.Call) bool {
		return len(said(call, record.User)) > 1 && slices.Contains(said(call, record.Assistant), acknowledgement)
	})
	chats := s.Model.Chats()
	history := chats[len(chats)-1].String()
	s.Want(strings.Contains(history, "book({})\ntool: "+booked) && len(server.Requests()) == 1, "after %d requests the model was told:\n%s", len(server.Requests()), history)
}

func TestNoToolRunsForADraft(t *testing.T) {
	s := newScene(t)
	server := s.Endpoint(http.StatusOK, "{}")
	s.Equip(toolAt("book", server.URL))
	s.Script(replies{askHours: callsTo("book")})
	p := s.Call(firstCaller)
	// The pause is long enough for a draft, and too short to end the turn.
	p.Listen(p.Speak(fake.Phrase(askHours), silence(300*time.Millisecond), fake.Phrase(askParking)).End)
	turns := said(p.End(), record.User)
	if !slices.Equal(turns, []string{askHours + " " + askParking}) || !slices.ContainsFunc(s.Model.Chats(), func(chat fake.Chat) bool { return chat.Last().Content == askHours }) {
		t.Skipf("the machine was too busy for the pause to give a draft and no turn: %q", turns)
	}
	s.Want(len(server.Requests()) == 0, "the tool ran for words that the caller added to")
}

func TestHangingUpOnTheGoodbyeEndsTheCallOnce(t *testing.T) {
	s := newScene(t)
	goodbye := callsTo(configs.EndCall)
	goodbye.Say = "Thank you. " + strings.Repeat("It was good of you to call us today. ", 8)
	s.Script(replies{keyedOne: goodbye})
	p := s.Call(firstCaller)
	asked := time.Now()
	p.Key("1")
	p.HearStart(asked, "Thank you.")
	call := p.End()
	s.Want(call.EndReason == record.UserHangup && !strings.Contains(strings.Join(said(call, record.Assistant), " "), strings.TrimSpace(goodbye.Say)), "the record is %+v", call)
}

func TestResponseVarsAreSetAndWithdrawn(t *testing.T) {
	s := newScene(t)
	var finds atomic.Int32
	find := toolAt("find", s.Responder(func(request) (int, string) {
		status := http.StatusOK
		if finds.Add(1) > 1 {
			status = http.StatusInternalServerError
		}
		return status, `{"slots":[{"time":"0930","price":12.50,"free":true,"room":null}]}`
	}).URL)
	find.ResponseVars = map[string]string{"slots.0.time": "slot", "slots.0.price": "price", "slots.0.free": "free", "slots.0.room": "room", "slots": "all"}
	find.ResponseUserdata = map[string]string{"slots.0.price": "quote"}
	diary := s.Endpoint(http.StatusOK, "{}")
	const prompt = "<{{slot}} {{price}} {{free}} {{room}} {{all}}>"
	s.Publish(launch.AgentID, func(agent *configs.AgentConfig) {
		agent.Prompt, agent.Tools = prompt, []configs.Tool{find, toolAt("book", diary.URL+"/{{slot}}")}
	})
	s.Script(replies{keyedOne: callsTo("find"), keyedTwo: callsTo("book")})
	p := s.Ring(firstCaller)
	for _, key := range []string{"1", "2", "1"} {
		p.Exchange(key)
	}
	followUps, booking := s.followUps(), s.Received(diary, 1)[0]
	s.Want(len(followUps) == 3 && strings.Contains(followUps[0].String(), "<0930 12.50 true {{room}} {{all}}>") && strings.Contains(followUps[2].String(), prompt), "the model was told %v", followUps)
	s.Want(booking.URL.Path == "/0930" && booking.Call().Vars["price"] == "12.50", "booked %s with %s", booking.URL, booking.Body)
	call := p.End()
	s.Want(len(call.Variables) == 0 && string(call.Userdata["quote"]) == "12.50", "the record is %+v", call)
}

func TestMCPToolsJoinTheCall(t *testing.T) {
	s := newScene(t)
	server := mcp.NewServer(&mcp.Implementation{Name: "diary"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: configs.EndCall}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "Noted."}}}, nil, nil
	})
	web := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	t.Cleanup(web.Close)
	s.Publish(launch.AgentID, func(agent *configs.AgentConfig) {
		agent.MCPServers = []configs.MCPServer{
			{Name: "down", Endpoint: configs.Endpoint{URL: s.Endpoint(http.StatusInternalServerError, "").URL}},
			{Name: "diary", Endpoint: configs.Endpoint{URL: web.URL}},
		}
	})
	s.Script(replies{keyedOne: callsTo("diary_end_call")})
	p := s.Call(firstCaller)
	p.Exchange("1")
	call := p.End()
	s.Want(slices.Equal(said(call, record.Tool), []string{"Noted."}) && strings.Contains(strings.Join(said(call, record.Event), ""), "down are not available"), "the timeline is %+v", call.Timeline)
}
