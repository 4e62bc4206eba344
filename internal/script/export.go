package script

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"

	"offhook/configs"
	"offhook/internal/record"
	"offhook/internal/yamlfile"
)

const keypadMark = "[keypad] "

// FromCall returns a script that repeats a call, for an agent that now has config. Stubs give the
// answers that its tools gave, so that running the script reaches nobody's system again.
func FromCall(past record.Call, config *configs.AgentConfig) File {
	call := Call{Name: "Like " + past.ID, From: past.FromNumber, To: past.ToNumber, AgentID: past.AgentID, ToolStubs: map[string]configs.ToolStub{}}
	if past.Direction == record.Outbound {
		call.From, call.To = call.To, call.From
	}
	call.From, call.Variables = cmp.Or(call.From, "anonymous"), map[string]string{}
	for name, value := range past.Variables {
		if value != config.DefaultVariables[name] && !setByTool(config, name) {
			call.Variables[name] = value
		}
	}
	if past.EndReason == record.AgentHangup || past.EndReason == record.UserHangup {
		call.Expect.EndReason = past.EndReason
	}
	turn, cutShort := &call.Greeting, false
	for _, entry := range past.Timeline {
		switch {
		case entry.Role == record.User:
			steps := stepsOf(entry.Text)
			if len(steps) == 0 {
				continue
			}
			if cutShort {
				steps[0].InterruptMS = new(1000)
			}
			call.Steps = append(call.Steps, steps...)
			turn, cutShort = &call.Steps[len(call.Steps)-1].Expect, false
		case entry.Role == record.Assistant:
			cutShort = entry.Interrupted
			// Later replies are a model's, and seldom come twice in the same words.
			if len(call.Steps) == 0 && !cutShort && config.Greeting != "" && len(turn.Says) == 0 && normal(entry.Text) != "" {
				turn.Says = []string{strings.ReplaceAll(entry.Text, "|", " ")}
			}
		case entry.Tool != nil:
			use := ToolUse{Name: entry.Tool.Name}
			_ = json.Unmarshal([]byte(entry.Tool.Arguments), &use.Arguments) // what is not JSON is not expected again
			turn.Tools = append(turn.Tools, use)
			if reachesOut(config, use.Name) {
				call.ToolStubs[use.Name] = stubOf(entry)
			}
		}
	}
	return File{Calls: []Call{call}}
}

func stepsOf(said string) (steps []Step) {
	words, keys, _ := strings.Cut(said, keypadMark)
	if words = strings.TrimSpace(words); words != "" {
		steps = append(steps, Step{Say: words, NoReply: keys != ""})
	}
	if keys != "" {
		steps = append(steps, Step{Keys: keys})
	}
	return steps
}

func setByTool(config *configs.AgentConfig, variable string) bool {
	for i := range config.Tools {
		for _, name := range config.Tools[i].ResponseVars {
			if name == variable {
				return true
			}
		}
	}
	return false
}

func reachesOut(config *configs.AgentConfig, tool string) bool {
	return tool != configs.EndCall && tool != configs.Remember && tool != configs.SendDTMF &&
		!strings.HasPrefix(tool, configs.HandoffSettings{}.ToolName()) || slices.ContainsFunc(config.Tools, func(t configs.Tool) bool { return t.Name == tool })
}

func stubOf(entry record.Entry) configs.ToolStub {
	stub := configs.ToolStub{JSON: json.RawMessage(entry.Text)}
	if !json.Valid(stub.JSON) {
		stub.JSON, _ = json.Marshal(entry.Text) // a string cannot fail
	}
	if entry.Tool.Failed {
		stub.Status = 500
	}
	return stub
}

// YAML returns the file as a person would write it.
func (f File) YAML() (string, error) {
	data, err := json.Marshal(f)
	if err != nil {
		return "", err
	}
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := encoder.Encode(yamlfile.Node(gjson.ParseBytes(data))); err != nil {
		return "", err
	}
	err = encoder.Close()
	return text.String(), err
}
