// Package apply makes a node's resources match a YAML file, through the API.
package apply

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"offhook/configs"
	"offhook/internal/client"
	"offhook/internal/yamlfile"
)

// Sections are the kinds that a file holds, in the order in which they are written, so that each finds what it refers to.
var Sections = []configs.Kind{configs.Secrets, configs.Providers, configs.Agents, configs.Trunks, configs.Numbers, configs.Webhooks, configs.Admissions, configs.Retentions}

// PublishField is what a file adds to an agent's body. With false, only the draft is written.
const PublishField = "publish"

// An item is one resource of a file.
type item struct {
	kind   configs.Kind
	id     string
	body   json.RawMessage
	source yamlfile.Value
	draft  bool // an agent that is not to be published
}

func (it item) String() string {
	if it.kind == configs.Admissions {
		return "admission hook"
	}
	if it.kind.Single() {
		return string(it.kind)
	}
	return it.kind.Singular() + " " + it.id
}

func (it item) path() string {
	if it.kind == configs.Admissions {
		return "/v1/sip/admission-url"
	}
	if it.kind.Single() {
		return "/v1/" + string(it.kind)
	}
	return "/v1/" + string(it.kind) + "/" + url.PathEscape(it.id)
}

// explain puts the file's lines to the API's refusal.
func (it item) explain(err error) error {
	problem, ok := errors.AsType[*client.Problem](err)
	if !ok {
		return err
	}
	if len(problem.Errors) == 0 {
		return it.source.Errorf("%s: %w", it, err)
	}
	lines := make([]error, len(problem.Errors))
	for i, wrong := range problem.Errors {
		field := strings.TrimPrefix(strings.TrimPrefix(wrong.Location, "body"), ".")
		lines[i] = it.source.At(field).Errorf("%s: %s", it, strings.TrimPrefix(field+": "+wrong.Message, ": "))
	}
	return errors.Join(lines...)
}

func (it *item) takePublishField() error {
	body := gjson.ParseBytes(it.body)
	publish := body.Get(PublishField)
	if it.kind != configs.Agents || !publish.Exists() {
		return nil
	}
	if !publish.IsBool() {
		return it.source.At(PublishField).Errorf("%s: %s must be true or false", it, PublishField)
	}
	it.draft, it.body = !publish.Bool(), json.RawMessage(without(body, PublishField).Raw)
	return nil
}

func readItems(file yamlfile.Value) (items []item, err error) {
	sections, err := file.Fields()
	if err != nil {
		return nil, err
	}
	seen := map[string]bool{}
	for _, section := range sections {
		kind := configs.Kind(strings.ToLower(section.Name))
		resources := []yamlfile.Field{{Name: configs.Only, Value: section.Value, Key: section.Key}}
		switch {
		case strings.HasPrefix(section.Name, "x-"):
			continue // a place for anchors
		case !slices.Contains(Sections, kind):
			return nil, section.Key.Errorf("%q is not a section; the sections are %s", section.Name, Sections)
		case !kind.Single():
			if resources, err = section.Fields(); err != nil {
				return nil, err
			}
		}
		for _, resource := range resources {
			it := item{kind: kind, source: resource.Value, body: json.RawMessage("{}")}
			if it.id, err = configs.CheckID(kind, strings.TrimSpace(resource.Name)); err != nil {
				return nil, resource.Key.Errorf("%s: %w", kind, err)
			}
			if seen[it.path()] {
				return nil, resource.Key.Errorf("%s is given twice", it)
			}
			if !resource.IsNull() {
				if it.body, err = resource.JSON(); err != nil {
					return nil, err
				}
			}
			if err := it.takePublishField(); err != nil {
				return nil, err
			}
			items, seen[it.path()] = append(items, it), true
		}
	}
	if len(items) == 0 {
		return nil, file.Errorf("there is nothing to apply; the sections are %s", Sections)
	}
	slices.SortStableFunc(items, func(a, b item) int {
		return cmp.Compare(slices.Index(Sections, a.kind), slices.Index(Sections, b.kind))
	})
	return items, nil
}
