// Package fileschema describes the YAML files that people write as JSON Schema, for their editors.
// Each schema is made from the structs that the file is read into.
package fileschema

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"strings"
	"time"

	"github.com/alecthomas/kong"
	"github.com/danielgtaylor/huma/v2"

	"offhook/configs"
	"offhook/internal/apply"
	"offhook/internal/script"
)

// Of returns the schema of a kind of file: apply, test or config.
func Of(kind string) ([]byte, error) {
	types := huma.NewMapRegistry("#/$defs/", huma.DefaultSchemaNamer)
	var root *huma.Schema
	switch kind {
	case "apply":
		root = resources(types)
	case "test":
		root = huma.SchemaFromType(types, reflect.TypeFor[script.File]())
		root.Title = "A script for offhook test"
	case "config":
		parser, err := kong.New(&configs.Node{}, kong.NoDefaultHelp())
		if err != nil {
			return nil, err
		}
		root = settings(parser.Model.Flags)
	default:
		return nil, fmt.Errorf("there is no kind of file %q; the kinds are apply, test and config", kind)
	}
	root.Extensions = map[string]any{"$schema": "https://json-schema.org/draft/2020-12/schema"}
	if kind != "config" {
		root.Extensions["$defs"] = types.Map()
	}
	if kind == "apply" {
		root.Extensions["patternProperties"] = map[string]*huma.Schema{"^x-": {Description: "Ignored: a place for anchors."}}
	}
	text, err := json.MarshalIndent(root, "", "  ")
	return append(text, '\n'), err
}

func object(title string) *huma.Schema {
	return &huma.Schema{Title: title, Type: huma.TypeObject, AdditionalProperties: false, Properties: map[string]*huma.Schema{}}
}

func resources(types huma.Registry) *huma.Schema {
	root := object("Resources for offhook apply")
	for _, kind := range apply.Sections {
		section := types.Schema(reflect.TypeOf(configs.New(kind)), true, "")
		resource := types.SchemaFromRef(section.Ref)
		maps.DeleteFunc(resource.Properties, func(_ string, field *huma.Schema) bool { return field.ReadOnly })
		resource.Nullable = len(resource.Required) == 0
		if kind == configs.Agents {
			resource.Properties[apply.PublishField] = &huma.Schema{Type: huma.TypeBoolean, Default: true, Description: "With false, only the draft is written."}
		}
		if !kind.Single() {
			section = &huma.Schema{Type: huma.TypeObject, Nullable: true, AdditionalProperties: section, Description: "Each " + kind.Singular() + " under its id."}
		}
		root.Properties[string(kind)] = section
	}
	return root
}

func settings(flags []*kong.Flag) *huma.Schema {
	root := object("A node's settings, for offhook serve --config")
	for _, flag := range flags {
		text, variable := &huma.Schema{Type: huma.TypeString, Nullable: true}, &huma.Schema{Type: huma.TypeString, Nullable: true, Pattern: `\$\{`}
		forms := []*huma.Schema{text}
		switch target := flag.Target; {
		case flag.Enum != "":
			for _, value := range flag.EnumSlice() {
				text.Enum = append(text.Enum, value)
			}
			forms = []*huma.Schema{text, variable}
		case flag.IsBool():
			forms = []*huma.Schema{{Type: huma.TypeBoolean}, variable}
		case flag.IsSlice():
			forms = []*huma.Schema{{Type: huma.TypeArray, Items: text}, text}
		case target.CanUint(), target.CanInt() && target.Type() != reflect.TypeFor[time.Duration]():
			forms = []*huma.Schema{{Type: huma.TypeInteger, Minimum: new(0.0)}, variable}
		}
		for _, name := range []string{flag.Name, strings.ReplaceAll(flag.Name, "-", "_")} {
			root.Properties[name] = &huma.Schema{Description: flag.Help, AnyOf: forms}
		}
	}
	return root
}
