package e2e

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"offhook/call"
	"offhook/configs"
	"offhook/internal/bench/launch"
	"offhook/internal/caller"
	"offhook/internal/record"
)

// resize replaces the scene's node with one that has ports for a number of calls.
func (s *scene) resize(calls int, edits ...edit) {
	s.Helper()
	node, err := launch.Start(s.Context(), launch.Options{Executable: binary, Dir: s.TempDir(), Calls: calls})
	s.Check(err)
	s.Node.Close()
	s.Node, s.patience = node, 90*time.Second
	s.Check(node.Provision(s.Soon(), s.URL, agentWith(edits)))
}

func TestPreviewIsWhatACallSends(t *testing.T) {
	s := newScene(t, func(agent *configs.AgentConfig) {
		agent.Prompt, agent.Greeting = "{{name}} on {{system.from_number}} wants {{missing}}.", "Hello {{name}}."
		agent.Conversation.Context = configs.Transcript
		agent.Tools = []configs.Tool{toolAt("find", "https://example.com/{{site}}")}
	})
	earlier := s.Ring(firstCaller)
	earlier.Exchange("2")
	earlier.End()
	variables := map[string]string{"name": "Ada"}
	var preview call.Preview
	s.API("POST", "/v1/agents/"+launch.AgentID+"/preview", call.PreviewRequest{FromNumber: firstCaller, CallInput: configs.CallInput{Variables: variables}}, &preview)
	s.Announce(announcement{From: firstCaller, Variables: variables})
	p := s.Ring(firstCaller)
	s.Record(p.ID(), func(call record.Call) bool { return len(said(call, record.Assistant)) > 0 })
	p.Exchange("1")
	sent := s.Chat(keyedOne)

	want := ""
	for _, message := range preview.Messages {
		want += fmt.Sprintf("%s: %s\n", message.Role, message.Text)
	}
	s.Want(strings.Contains(want, keyedTwo) && sent.String() == want+"user: "+keyedOne+"\n", "the preview is:\n%sand the call sent:\n%s", want, sent)
	s.Want(len(sent.Tools) == 2 && len(preview.Tools) == 2 && slices.Equal(preview.Unresolved, []string{"missing", "site"}), "the preview is %+v", preview)
	for i, tool := range sent.Tools {
		s.Want(tool.Function.Name == preview.Tools[i].Name, "the tools are %v, not %v", sent.Tools, preview.Tools)
	}
}

func TestOneAgentServesFortyBranches(t *testing.T) {
	const branches = 40
	s := newScene(t)
	s.resize(branches, func(agent *configs.AgentConfig) {
		agent.Prompt, agent.DefaultVariables = "{{chain}} {{branch}} {{system.to_number}} {{system.now}}", map[string]string{"chain": "Spokes", "branch": "none"}
	})
	for i := range branches {
		number, name := fmt.Sprintf("+121255501%02d", i), fmt.Sprint("branch-", i)
		zone, err := time.LoadLocation(fmt.Sprintf("Etc/GMT%+d", i%24-12))
		s.Check(err)
		s.API("PUT", "/v1/numbers/"+number, configs.Number{TrunkID: launch.TrunkID, AgentID: launch.AgentID, Timezone: zone.String(), Variables: map[string]string{"branch": name}}, nil)
		p := s.Phone(caller.Options{Number: firstCaller})
		s.Check(p.Dial(s.Soon(), number))
		call := p.End()
		at := func(moment time.Time) bool {
			return call.Prompt == "Spokes "+name+" "+number+moment.In(zone).Format(" Monday, 2 January 2006, 15:04 MST")
		}
		s.Want(at(call.CreatedAt) || at(call.AnsweredAt), "the prompt of %s in %s is %q", name, zone, call.Prompt)
	}
}

// As a subtest it runs alone, so that its load does not break up the speech in other tests.
func TestNoVariableCrossesBetweenCalls(t *testing.T) { t.Run("200 at once", keepCallsApart) }

func keepCallsApart(t *testing.T) {
	const calls = 200
	s := newScene(t)
	server := s.Responder(func(r request) (int, string) { return http.StatusOK, `{"slot":"` + r.URL.Path[1:] + `"}` })
	find := toolAt("find", server.URL+"/{{mark}}")
	find.ResponseVars = map[string]string{"slot": "slot"}
	s.resize(calls, func(agent *configs.AgentConfig) {
		agent.Prompt, agent.Greeting, agent.Tools = "{{system.from_number}} {{mark}} {{slot}}", "", []configs.Tool{find}
	})
	s.Script(replies{"[keypad] #": callsTo("find")})
	phones, ids := make([]phone, calls), make([]string, calls)
	number := func(i int) string { return fmt.Sprintf("+1212555%04d", i) }
	for i := range phones {
		ids[i] = s.Announce(announcement{From: number(i), Variables: map[string]string{"mark": "mark" + number(i)[1:]}})
	}
	for i := range phones {
		phones[i] = s.Ring(number(i))
	}
	var group sync.WaitGroup
	for _, p := range phones {
		group.Go(func() {
			if _, err := p.Press(s.Soon(), "#"); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	s.Eventually("every call has had its result", func() bool { return len(s.followUps()) >= calls })
	for _, p := range phones {
		s.Check(p.Hangup(s.Soon()))
	}

	numbers := regexp.MustCompile(`1212555\d{4}`)
	alone := func(text string, least int) {
		found := numbers.FindAllString(text, -1)
		s.Want(len(found) >= least && len(slices.Compact(found)) == 1, "not one call's own: %s", text)
	}
	for _, chat := range s.Model.Chats() {
		alone(chat.String(), 2)
	}
	for _, r := range server.Requests() {
		alone(r.URL.Path+string(r.Body), 3)
	}
	for i, id := range ids {
		call := s.Record(id, ended)
		s.Want(call.EndReason == record.UserHangup && strings.HasSuffix(call.Variables["slot"], number(i)[1:]), "the record is %+v", call)
	}
}
