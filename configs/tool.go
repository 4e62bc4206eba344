package configs

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"golang.org/x/net/http/httpguts"

	"offhook/internal/template"
)

// The built-in tools.
const (
	EndCall  = "end_call"
	Remember = "remember"
	SendDTMF = "send_dtmf"
)

// The placeholders that only tools can use start with these.
const (
	SecretsScope = "secrets."
	ArgsScope    = "args."
)

// An Endpoint is a server of the user's that is called in the middle of a call.
type Endpoint struct {
	URL       string            `json:"url" doc:"A template."`
	Headers   map[string]string `json:"headers,omitempty" doc:"Values are templates. Keep keys in {{secrets.id}}."`
	TimeoutMS int               `json:"timeout_ms,omitempty" minimum:"1" maximum:"120000" doc:"10000 by default."`
	Filler    string            `json:"filler,omitempty" maxLength:"500" doc:"Said when the tool is slow."`
}

// A Tool is an HTTP request that the model can make.
type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters,omitempty" doc:"The JSON Schema of its arguments, checked before each call."`
	Endpoint
	Method           string            `json:"method,omitempty" doc:"GET, POST (the default), PUT, PATCH or DELETE."`
	Query            []QueryParameter  `json:"query,omitempty"`
	Body             json.RawMessage   `json:"body,omitempty" doc:"A JSON template, sent in place of the envelope."`
	ResponseVars     map[string]string `json:"response_vars,omitempty" doc:"From a dot path in the response to a variable's name."`
	ResponseUserdata map[string]string `json:"response_userdata,omitempty" doc:"From a dot path in the response to a userdata key."`

	schema *jsonschema.Resolved
}

// A QueryParameter is added to a tool's URL.
type QueryParameter struct {
	Name  string `json:"name" minLength:"1"`
	Mode  string `json:"mode,omitempty" enum:"const,arg" doc:"const (the default) takes value; arg takes the model's argument of this name."`
	Value string `json:"value,omitempty" doc:"A template."`
}

// FromArgument reports whether the model supplies the value.
func (q QueryParameter) FromArgument() bool { return q.Mode == "arg" }

// An MCPServer is a source of tools, over streamable HTTP.
type MCPServer struct {
	Name string `json:"name,omitempty" doc:"Goes in front of a tool's name when another tool has that name."`
	Endpoint
	Tools []string `json:"tools,omitempty" doc:"The tools to offer the model; all by default."`
}

// Schema returns the compiled Parameters.
func (t *Tool) Schema() *jsonschema.Resolved { return t.schema }

// HasBody reports whether the tool's requests carry a body.
func (t *Tool) HasBody() bool {
	return t.Method != http.MethodGet && (t.Method != http.MethodDelete || t.Body != nil)
}

// ToolName matches the names that every model's API accepts.
var ToolName = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)

// NoParameters is the schema of a tool that takes no arguments.
var NoParameters = json.RawMessage(`{"type":"object","properties":{}}`)

func (c *AgentConfig) checkTools(p *Problems) {
	taken := slices.Clone(c.BuiltinTools)
	claim := func(field, name string) {
		if !ToolName.MatchString(name) {
			p.Add(field, "the tool name %q must be 1 to 64 letters, digits, hyphens and underscores", name)
		} else if slices.Contains(taken, name) {
			p.Add(field, "another tool is called %s already", name)
		}
		taken = append(taken, name)
	}
	for i := range c.Tools {
		field := fmt.Sprintf("config.tools[%d]", i)
		claim(field+".name", c.Tools[i].Name)
		c.Tools[i].check(p, field)
	}
	for i, handoff := range c.Handoffs {
		claim(fmt.Sprintf("config.handoffs[%d].name", i), handoff.ToolName())
	}
	for i, transfer := range c.Transfers {
		claim(fmt.Sprintf("config.transfers[%d].name", i), transfer.ToolName())
	}
	for i := range c.MCPServers {
		server, field := &c.MCPServers[i], fmt.Sprintf("config.mcp_servers[%d]", i)
		if orDefault(&server.Name, fmt.Sprint("mcp", i+1)); !ToolName.MatchString(server.Name) {
			p.Add(field+".name", "use 1 to 64 letters, digits, hyphens and underscores")
		}
		server.check(p, field)
	}
}

func (e *Endpoint) check(p *Problems, field string) {
	orDefault(&e.TimeoutMS, 10000)
	e.URL = strings.TrimSpace(e.URL)
	if err := template.CheckURL(e.URL); err != nil {
		p.Add(field+".url", "%v", err)
	}
	for _, name := range slices.Sorted(maps.Keys(e.Headers)) {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(e.Headers[name]) {
			p.Add(field+".headers."+name, "is not a valid header: a name has no spaces or colons, and a value no line breaks")
		}
	}
}

func (t *Tool) check(p *Problems, field string) {
	t.Endpoint.check(p, field)
	t.Method = strings.ToUpper(strings.TrimSpace(t.Method))
	if orDefault(&t.Method, http.MethodPost); !slices.Contains([]string{"GET", "POST", "PUT", "PATCH", "DELETE"}, t.Method) {
		p.Add(field+".method", "must be GET, POST, PUT, PATCH or DELETE")
	}
	if t.Parameters = compact(t.Parameters); t.Parameters == nil {
		t.Parameters = NoParameters
	}
	var schema jsonschema.Schema
	err := json.Unmarshal(t.Parameters, &schema)
	if err == nil {
		t.schema, err = schema.Resolve(nil)
	}
	if err != nil {
		p.Add(field+".parameters", "is not a usable JSON Schema: %v", err)
	} else if schema.Type != "object" {
		p.Add(field+".parameters", `must be a JSON Schema with "type": "object"`)
	}
	switch t.Body = compact(t.Body); {
	case t.Body == nil:
	case !t.HasBody():
		p.Add(field+".body", "a GET request has no body; use query")
	case t.Body[0] != '{' && t.Body[0] != '[':
		p.Add(field+".body", "must be a JSON object or array, not a string that holds one")
	}
	for i, parameter := range t.Query {
		if _, declared := schema.Properties[parameter.Name]; parameter.FromArgument() && !declared {
			p.Add(fmt.Sprintf("%s.query[%d].name", field, i), "mode arg needs a property %q in the tool's parameters", parameter.Name)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(t.ResponseVars)) {
		if !template.IsVariable(t.ResponseVars[path]) {
			p.Add(field+".response_vars."+path, "maps a path to a variable, whose name may hold only letters, digits and underscores")
		}
	}
}

// compact gives equal JSON equal bytes, and makes null the same as absent.
func compact(raw json.RawMessage) json.RawMessage {
	var out bytes.Buffer
	if json.Compact(&out, raw) != nil || out.String() == "null" {
		return nil
	}
	return out.Bytes()
}

// A Template is a text with placeholders, and the field that it is in.
type Template struct{ Field, Text string }

// ToolTemplates lists the templates that make up the requests of the agent's tools.
func (c *AgentConfig) ToolTemplates() (templates []Template) {
	add := func(field string, e Endpoint, more ...string) {
		for _, text := range slices.Concat([]string{e.URL}, slices.Sorted(maps.Values(e.Headers)), more) {
			templates = append(templates, Template{field, text})
		}
	}
	for i, tool := range c.Tools {
		texts := []string{string(tool.Body)}
		for _, parameter := range tool.Query {
			texts = append(texts, parameter.Value)
		}
		add(fmt.Sprintf("config.tools[%d]", i), tool.Endpoint, texts...)
	}
	for i, server := range c.MCPServers {
		add(fmt.Sprintf("config.mcp_servers[%d]", i), server.Endpoint)
	}
	return templates
}

func (c *AgentConfig) secretsUsed() (needs []Reference) {
	for _, t := range c.ToolTemplates() {
		for _, name := range template.Names(t.Text) {
			if id, ok := strings.CutPrefix(name, SecretsScope); ok {
				needs = append(needs, Reference{t.Field, Secrets, id})
			}
		}
	}
	return needs
}
