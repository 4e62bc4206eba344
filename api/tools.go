package api

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"offhook/internal/record"
)

// readingOperations are those that both MCP clients and the copilot get as tools.
var readingOperations = []string{
	"list-agents", "get-agent", "list-versions", "get-version", "list-providers", "list-numbers",
	"list-calls", "get-call", "list-contacts", "get-contact", "list-conversations", "get-conversation",
}

const bodyArgument = "body"

// A tool is an operation as a model sees it. Its arguments are the operation's path and query
// parameters, and its body.
type tool struct {
	record.ToolSpec
	op        *huma.Operation
	arguments map[string]*huma.Schema
}

// tool describes an operation, without the parameters that its user will fix.
func (s *server) tool(id string, fixed ...string) tool {
	op := s.described[id]
	input := &huma.Schema{Type: huma.TypeObject, Properties: map[string]*huma.Schema{}, AdditionalProperties: false}
	add := func(name string, schema *huma.Schema, required bool) {
		if input.Properties[name] = s.inlined(schema); required {
			input.Required = append(input.Required, name)
		}
	}
	for _, p := range op.Parameters {
		if (p.In == "path" || p.In == "query") && !slices.Contains(fixed, p.Name) {
			add(p.Name, p.Schema, p.Required)
		}
	}
	if id == patchAgent {
		add(bodyArgument, s.agentSchema(), true)
		makePatch(input.Properties[bodyArgument])
	} else if op.RequestBody != nil {
		add(bodyArgument, op.RequestBody.Content["application/json"].Schema, op.RequestBody.Required)
		delete(input.Properties[bodyArgument].Properties, "stream") // a tool has one result
	}
	parameters, _ := json.Marshal(input) // /openapi.json is made of the same schemas
	description := strings.TrimSpace(op.Summary + ". " + op.Description)
	return tool{record.ToolSpec{Name: strings.ReplaceAll(id, "-", "_"), Description: description, Parameters: parameters}, op, input.Properties}
}

// inlined returns a copy of a schema that has no references, which many models cannot follow.
func (s *server) inlined(schema *huma.Schema) *huma.Schema {
	if schema == nil {
		return nil
	}
	whole := *schema
	if schema.Ref != "" {
		whole = *s.api.OpenAPI().Components.Schemas.SchemaFromRef(schema.Ref)
		whole.Description = schema.Description
	}
	whole.Items, whole.Properties = s.inlined(whole.Items), maps.Clone(whole.Properties)
	for name, property := range whole.Properties {
		whole.Properties[name] = s.inlined(property)
	}
	if values, ok := whole.AdditionalProperties.(*huma.Schema); ok {
		whole.AdditionalProperties = s.inlined(values)
	}
	return &whole
}

// makePatch turns an inlined schema into that of a merge patch, where any field may be absent or null.
func makePatch(schema *huma.Schema) {
	schema.Required = nil
	maps.DeleteFunc(schema.Properties, func(_ string, field *huma.Schema) bool { return field.ReadOnly })
	fields := slices.Collect(maps.Values(schema.Properties))
	if values, ok := schema.AdditionalProperties.(*huma.Schema); ok {
		fields = append(fields, values)
	}
	for _, field := range fields {
		if field.Nullable = field.Type != ""; field.Enum != nil {
			field.Enum = append(slices.Clone(field.Enum), nil)
		}
		makePatch(field)
	}
}

// request turns a tool's arguments into a request. fixed has the values of path parameters that are not arguments.
func (t tool) request(ctx context.Context, arguments []byte, fixed map[string]string) (*http.Request, error) {
	var given map[string]json.RawMessage
	if len(arguments) > 0 && json.Unmarshal(arguments, &given) != nil {
		return nil, fmt.Errorf("the arguments of %s must be a JSON object", t.Name)
	}
	for name := range given {
		if t.arguments[name] == nil {
			return nil, fmt.Errorf("%.100q is not an argument of %s, which takes: %s", name, t.Name, strings.Join(slices.Sorted(maps.Keys(t.arguments)), ", "))
		}
	}
	path, query := t.op.Path, url.Values{}
	for _, p := range t.op.Parameters {
		value, isFixed := fixed[p.Name]
		if raw := given[p.Name]; !isFixed && json.Unmarshal(raw, &value) != nil {
			value = string(raw) // a number or a boolean
		}
		switch {
		case p.In == "path" && strings.Trim(value, ".") == "":
			return nil, fmt.Errorf("%s: is missing; the list tools show what there is", p.Name)
		case p.In == "path":
			path = strings.Replace(path, "{"+p.Name+"}", url.PathEscape(value), 1)
		case value != "":
			query.Set(p.Name, value)
		}
	}
	return http.NewRequestWithContext(ctx, t.op.Method, path+"?"+query.Encode(), bytes.NewReader(given[bodyArgument]))
}

// run passes a tool call through the API as a request with the caller's key, so all of its rules hold.
func (s *server) run(ctx context.Context, t tool, authorization string, arguments []byte, fixed map[string]string) (text string, failed bool) {
	request, err := t.request(ctx, arguments, fixed)
	if err != nil {
		return err.Error(), true
	}
	request.Header.Set("Authorization", authorization)
	response := &keptResponse{header: http.Header{}}
	s.keyed.ServeHTTP(response, request)
	if response.status < http.StatusMultipleChoices {
		return strings.TrimSpace(response.String()), false
	}
	var problem huma.ErrorModel
	_ = json.Unmarshal(response.Bytes(), &problem) // the status alone still says something
	lines := []string{fmt.Sprint(response.status, " ", http.StatusText(response.status))}
	for _, detail := range problem.Errors {
		lines = append(lines, detail.Location+": "+detail.Message)
	}
	if len(problem.Errors) == 0 {
		lines = append(lines, problem.Detail)
	}
	return strings.Join(lines, "\n"), true
}

// A keptResponse is a response that stays in memory.
type keptResponse struct {
	bytes.Buffer
	header http.Header
	status int
}

func (r *keptResponse) Header() http.Header    { return r.header }
func (r *keptResponse) WriteHeader(status int) { r.status = status }
