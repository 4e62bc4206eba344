package apply

import (
	"context"
	"fmt"
	"io"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"

	"offhook/configs"
	"offhook/internal/client"
	"offhook/internal/yamlfile"
)

// An exporter writes resources as YAML.
type exporter struct {
	secretVariables bool
	variables       []string // those that the file needs
}

// Export writes all of a tenant's resources as a file that Run takes back. The API never gives
// out a secret, so each is left out, or with secretVariables, is a ${NAME}.
func Export(ctx context.Context, api *client.Client, out io.Writer, secretVariables bool) error {
	stored, err := readHoldings(ctx, api.Patient())
	if err != nil {
		return err
	}
	e, file := exporter{secretVariables: secretVariables}, &yaml.Node{Kind: yaml.MappingNode}
	for _, kind := range Sections {
		for _, id := range slices.Sorted(maps.Keys(stored[kind])) {
			switch resource := stored[kind][id]; {
			case !resource.Get("updated_at").Exists(): // a default that nobody has set
			case kind.Single():
				*member(file, string(kind)) = *e.resource(item{kind: kind, id: id}, resource)
			default:
				section := member(file, string(kind))
				section.Content = append(section.Content, yamlfile.TextNode(id, false), e.resource(item{kind: kind, id: id}, resource))
			}
		}
	}
	file.HeadComment = "Secrets are left out, and the node that has them keeps them.\nFor another node, use `offhook export --secret-variables`."
	if secretVariables {
		file.HeadComment = ""
	}
	if e.variables != nil {
		file.HeadComment = "Set these environment variables before `offhook apply`:\n  " + strings.Join(e.variables, "\n  ")
	}
	encoder := yaml.NewEncoder(out)
	encoder.SetIndent(2)
	if err := encoder.Encode(file); err != nil {
		return err
	}
	return encoder.Close()
}

func (e *exporter) resource(it item, stored gjson.Result) *yaml.Node {
	node := yamlfile.Node(without(stored, readOnlyFields(it.kind)...))
	if stored.Get("unpublished_changes").Bool() {
		key := yamlfile.TextNode(PublishField, false)
		value := &yaml.Node{Kind: yaml.ScalarNode, Value: "false", LineComment: "This draft is not what calls use. Remove the line to publish it."}
		node.Content = append([]*yaml.Node{key, value}, node.Content...)
	}
	if !e.secretVariables {
		return node
	}
	for _, field := range stored.Get("secrets_set").Array() {
		place := node
		for name := range strings.SplitSeq(field.Str, ".") {
			place = member(place, name)
		}
		*place = yaml.Node{Kind: yaml.ScalarNode, Value: "${" + e.variable(it, field.Str) + "}"}
	}
	return node
}

var notInVariable = regexp.MustCompile(`\W`)

// variable names a secret's variable, such as PROVIDER_OPENAI_API_KEY. The ids a-b and a_b get different ones.
func (e *exporter) variable(it item, field string) string {
	plain := strings.ToUpper(notInVariable.ReplaceAllString(it.String()+" "+field, "_"))
	name := plain
	for n := 2; slices.Contains(e.variables, name); n++ {
		name = fmt.Sprintf("%s_%d", plain, n)
	}
	e.variables = append(e.variables, name)
	return name
}

// member returns a mapping's value of a name, which it adds as an empty mapping if there is none.
func member(mapping *yaml.Node, name string) *yaml.Node {
	for pair := range slices.Chunk(mapping.Content, 2) {
		if pair[0].Value == name {
			return pair[1]
		}
	}
	value := &yaml.Node{Kind: yaml.MappingNode}
	mapping.Content = append(mapping.Content, yamlfile.TextNode(name, false), value)
	return value
}

func readOnlyFields(kind configs.Kind) (names []string) {
	for _, field := range reflect.VisibleFields(reflect.TypeOf(configs.New(kind)).Elem()) {
		if field.Tag.Get("readOnly") == "true" {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			names = append(names, name)
		}
	}
	return names
}

// without returns an object less some members, and the others in their order.
func without(object gjson.Result, names ...string) gjson.Result {
	var kept []string
	for name, value := range object.ForEach {
		if !slices.Contains(names, name.Str) {
			kept = append(kept, name.Raw+":"+value.Raw)
		}
	}
	return gjson.Parse("{" + strings.Join(kept, ",") + "}")
}
