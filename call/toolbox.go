package call

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"time"

	"offhook/agent"
	"offhook/agent/tools"
	"offhook/configs"
	"offhook/internal/record"
)

// serverPatience is how long, from the start of an agent's part, a reply waits for MCP servers.
// A later one's tools join the next request.
const serverPatience = 3 * time.Second

// A toolbox holds the tools of the agent that has the call.
type toolbox struct {
	specs   []record.ToolSpec
	tasks   map[string]func(record.ToolCall) agent.Task
	servers []*tools.MCP
	awaited []*tools.MCP // not heard from yet
	filled  time.Time
}

type tool struct {
	spec record.ToolSpec
	task func(record.ToolCall) agent.Task
}

// fill replaces the tools with those of the call's present agent.
func (b *toolbox) fill(c *Call) {
	b.close()
	*b = toolbox{tasks: map[string]func(record.ToolCall) agent.Task{}, filled: time.Now()}
	config := &c.agent.Config
	for i := range config.Tools {
		b.add(c.httpTool(&config.Tools[i]))
	}
	for _, name := range config.BuiltinTools {
		if name != configs.SendDTMF || c.onPhone() {
			b.add(c.builtinTool(name))
		}
	}
	for i, transfer := range config.Transfers {
		// On the phone a transfer that cannot be made is still offered, so that the timeline says why.
		if _, err := c.planTransfer(config, transfer); err == nil || c.onPhone() {
			b.add(c.transferTool(&config.Transfers[i]))
		}
	}
	for i := range config.Handoffs {
		b.add(c.handoffTool(&config.Handoffs[i]))
	}
	for i := range config.MCPServers {
		b.servers = append(b.servers, tools.ConnectMCP(c.ctx, &config.MCPServers[i], c.http.Access, c.scope.Lookup))
	}
	b.awaited = slices.Clone(b.servers)
}

func (b *toolbox) add(t tool) {
	b.specs, b.tasks[t.spec.Name] = append(b.specs, t.spec), t.task
}

func (b *toolbox) close() {
	for _, server := range b.servers {
		server.Close()
	}
}

// awaitServers adds the tools of the MCP servers that have answered.
func (b *toolbox) awaitServers(ctx context.Context, c *Call) {
	if len(b.awaited) == 0 {
		return
	}
	ctx, cancel := context.WithDeadline(ctx, b.filled.Add(serverPatience))
	defer cancel()
	b.awaited = slices.DeleteFunc(b.awaited, func(server *tools.MCP) bool {
		select {
		case <-server.Listed():
		case <-ctx.Done():
		}
		select {
		case <-server.Listed():
			b.addServer(c, server)
			return true
		default:
			return false
		}
	})
}

var notInToolName = regexp.MustCompile(`[^a-zA-Z0-9_-]`)

func (b *toolbox) addServer(c *Call, server *tools.MCP) {
	offered, err := server.Tools()
	if err != nil {
		c.note(fmt.Sprintf("The tools of the MCP server %s are not available: %v", server.Config.Name, err))
	}
	for _, t := range offered {
		spec := t.ToolSpec
		if spec.Name = notInToolName.ReplaceAllString(spec.Name, "_"); b.tasks[spec.Name] != nil {
			spec.Name = server.Config.Name + "_" + spec.Name
		}
		if b.tasks[spec.Name] != nil || !configs.ToolName.MatchString(spec.Name) {
			c.note(fmt.Sprintf("The tool %.80q of the MCP server %s is left out: its name is taken or too long.", t.Name, server.Config.Name))
			continue
		}
		b.add(tool{spec, func(use record.ToolCall) agent.Task {
			return agent.Task{Filler: c.render(server.Config.Filler), Run: func(ctx context.Context) agent.Result {
				return resultOf(server.Call(ctx, t, use.Arguments))
			}}
		}})
	}
}

// Task implements agent.Conversation.
func (c *Call) Task(use record.ToolCall) agent.Task {
	prepare := c.toolbox.tasks[use.Name]
	if prepare == nil {
		return finished(tools.Failure("there is no tool called %.80q.", use.Name))
	}
	if task, stubbed := c.stubTask(use); stubbed {
		return task
	}
	task := prepare(use)
	if task.Exit != nil {
		task.Exit.Withdraw = func(why string) { c.Add(record.Entry{Role: record.Event, Text: why, At: time.Now(), Amends: use.ID}) }
	}
	return task
}

func resultOf(outcome tools.Outcome) agent.Result {
	return agent.Result{Text: outcome.Text, Failed: outcome.Failed}
}

// finished returns a task whose outcome is known already.
func finished(outcome tools.Outcome) agent.Task {
	return agent.Task{Run: func(context.Context) agent.Result { return resultOf(outcome) }}
}

// leaving returns a task that tells the model what follows its reply.
func leaving(text string, exit agent.Exit) agent.Task {
	task := finished(tools.Outcome{Text: text})
	task.Exit = &exit
	return task
}
