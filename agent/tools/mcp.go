package tools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"offhook/configs"
	"offhook/internal/egress"
	"offhook/internal/record"
	"offhook/internal/safely"
	"offhook/internal/template"
)

const (
	maxMCPTools   = 128
	maxMCPMessage = 4 << 20 // a list of tools can be far larger than a result
)

// An MCP is one call's session with an MCP server. Calls share none, because a session may hold state.
type MCP struct {
	Config *configs.MCPServer

	rendering *rendering
	transport *mcp.StreamableClientTransport
	listed    chan struct{}
	tools     []MCPTool // with err, valid once listed
	err       error

	mu      sync.Mutex
	session *mcp.ClientSession
}

// An MCPTool is a tool that a server offers.
type MCPTool struct {
	record.ToolSpec
	schema *jsonschema.Resolved // nil if it is in a dialect that only the server can check
}

// ConnectMCP starts to connect and to list the server's tools, and returns at once.
func ConnectMCP(ctx context.Context, config *configs.MCPServer, access Access, scope template.Lookup) *MCP {
	m := &MCP{Config: config, rendering: &rendering{access: access, scope: scope}, listed: make(chan struct{})}
	target, header, err := m.rendering.endpoint(config.Endpoint)
	if m.err = err; err != nil {
		close(m.listed)
		return m
	}
	client := *access.Client
	client.Transport = withHeader{client.Transport, header}
	m.transport = &mcp.StreamableClientTransport{
		Endpoint: target.String(), HTTPClient: &client, MaxRetries: -1, DisableStandaloneSSE: true, MaxEventSize: maxMCPMessage,
	}
	go func() {
		defer close(m.listed)
		ctx, cancel := m.withTimeout(ctx)
		defer cancel()
		m.err = m.explain(safely.Run(slog.Default(), func() error { return m.list(ctx) }))
	}()
	return m
}

func (m *MCP) withTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, time.Duration(m.Config.TimeoutMS)*time.Millisecond)
}

// withHeader adds the server's headers to each request, and bounds each response.
type withHeader struct {
	next   http.RoundTripper
	header http.Header
}

func (t withHeader) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	maps.Copy(request.Header, t.header)
	response, err := t.next.RoundTrip(request)
	if err != nil {
		return nil, egress.Explain(err)
	}
	response.Body = http.MaxBytesReader(nil, response.Body, maxMCPMessage)
	return response, nil
}

func (m *MCP) connect(ctx context.Context) (_ *mcp.ClientSession, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.session == nil {
		m.session, err = mcp.NewClient(&mcp.Implementation{Name: "offhook", Version: "1"}, nil).Connect(ctx, m.transport, nil)
	}
	return m.session, err
}

func (m *MCP) list(ctx context.Context) error {
	session, err := m.connect(ctx)
	if err != nil {
		return err
	}
	for tool, err := range session.Tools(ctx, nil) {
		if err != nil {
			return err
		}
		if len(m.Config.Tools) > 0 && !slices.Contains(m.Config.Tools, tool.Name) {
			continue
		}
		if len(m.tools) == maxMCPTools {
			return fmt.Errorf("it offers more than the limit of %d tools; name the ones you want in tools", maxMCPTools)
		}
		offered := MCPTool{ToolSpec: record.ToolSpec{Name: tool.Name, Description: tool.Description, Parameters: configs.NoParameters}}
		if parameters, err := json.Marshal(tool.InputSchema); err == nil && tool.InputSchema != nil {
			offered.Parameters = parameters
		}
		if schema := new(jsonschema.Schema); json.Unmarshal(offered.Parameters, schema) == nil {
			offered.schema, _ = schema.Resolve(nil)
		}
		m.tools = append(m.tools, offered)
	}
	return nil
}

// explain keeps the server's URL, which may hold a secret, out of an error.
func (m *MCP) explain(err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return egress.ErrTimeout
	}
	text := strings.ReplaceAll(err.Error(), m.transport.Endpoint, m.Config.Name)
	return errors.New(clip(m.rendering.redact([]byte(text)), maxQuoted))
}

// Listed is closed once Tools has its answer.
func (m *MCP) Listed() <-chan struct{} { return m.listed }

// Tools returns what the server offers. It may be called once the server is Listed.
func (m *MCP) Tools() ([]MCPTool, error) {
	if m.err != nil {
		return nil, m.err
	}
	return m.tools, nil
}

// Call runs one of the server's tools.
func (m *MCP) Call(ctx context.Context, tool MCPTool, arguments string) Outcome {
	args, err := ParseArguments(arguments, tool.schema)
	if err != nil {
		return Failure("%v", err)
	}
	ctx, cancel := m.withTimeout(ctx)
	defer cancel()
	session, err := m.connect(ctx)
	if err != nil {
		return Failure("%v. Nothing was done.", m.explain(err))
	}
	result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: tool.Name, Arguments: args})
	if err != nil {
		if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok && refusal.Code == jsonrpc.CodeInvalidParams {
			return Failure("%v", m.explain(refusal))
		}
		if ctx.Err() == nil {
			m.drop(session) // the next call connects again
		}
		return unanswered(m.explain(err))
	}
	var texts []string
	for _, content := range result.Content {
		if text, ok := content.(*mcp.TextContent); ok {
			texts = append(texts, text.Text)
		}
	}
	body := []byte(strings.Join(texts, "\n"))
	if len(body) == 0 && result.StructuredContent != nil {
		body, _ = json.Marshal(result.StructuredContent) // it was JSON a moment ago
	}
	switch body = m.rendering.redact(body); {
	case result.IsError:
		return Failure("%s", clip(body, maxQuoted))
	case len(body) == 0:
		return Outcome{Text: "Done."}
	}
	return Outcome{Text: clip(body, maxShown)}
}

func (m *MCP) drop(session *mcp.ClientSession) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if session != nil && m.session == session {
		m.session = nil
		safely.Go(slog.Default(), func() { _ = session.Close() })
	}
}

// Close ends the session, without waiting for the server.
func (m *MCP) Close() {
	go func() {
		<-m.listed
		m.mu.Lock()
		session := m.session
		m.mu.Unlock()
		m.drop(session)
	}()
}
