package apply

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"offhook/configs"
	"offhook/internal/client"
	"offhook/internal/yamlfile"
)

// Options say how a file is applied.
type Options struct {
	DryRun      bool // only show the difference
	OnlyMissing bool // leave what exists as it is
	Strict      bool // a warning from publishing is an error
	Out         io.Writer
}

// A change is what applying one item does.
type change struct {
	item
	before, after gjson.Result
}

func (c change) writes() bool {
	return c.before.Get("updated_at").Str != c.after.Get("updated_at").Str
}

// Run checks every resource of a file, and only then writes those that differ and publishes its agents.
func Run(ctx context.Context, api *client.Client, file yamlfile.Value, options Options) error {
	items, err := readItems(file)
	if err != nil {
		return err
	}
	api = api.Patient()
	changes, err := plan(ctx, api, items, options.OnlyMissing)
	if err != nil {
		return err
	}
	unchanged := 0
	for group := range byKind(changes) {
		for _, c := range group {
			if !c.writes() {
				unchanged++
			} else if err := c.write(ctx, api, options); err != nil {
				return err
			}
		}
		// All drafts come first, because agents that hand off to each other need each other.
		for _, c := range group {
			if !c.draft && c.after.Get("unpublished_changes").Bool() {
				if err := c.publish(ctx, api, options); err != nil {
					return err
				}
			}
		}
	}
	if unchanged > 0 {
		fmt.Fprintf(options.Out, "%d unchanged\n", unchanged)
	}
	return nil
}

func byKind(changes []change) func(func([]change) bool) {
	return func(yield func([]change) bool) {
		for _, kind := range Sections {
			if !yield(slices.DeleteFunc(slices.Clone(changes), func(c change) bool { return c.kind != kind })) {
				return
			}
		}
	}
}

func plan(ctx context.Context, api *client.Client, items []item, onlyMissing bool) (changes []change, err error) {
	stored, err := readHoldings(ctx, api)
	if err != nil {
		return nil, err
	}
	for _, it := range items {
		before := stored[it.kind][it.id]
		if !onlyMissing || !before.Exists() || it.kind == configs.Agents && !before.Get("published_version").Exists() {
			changes = append(changes, change{item: it, before: before})
		}
	}
	refusals, err := rehearse(ctx, api, changes)
	if err != nil {
		return nil, err
	}
	if len(refusals) == 0 {
		refusals = stored.check(changes)
	}
	if refusals != nil {
		return nil, fmt.Errorf("nothing was changed, because of these faults:\n%w", errors.Join(refusals[:min(len(refusals), 20)]...))
	}
	return changes, nil
}

// rehearse asks the node what it would store for each change, many at once, since nothing is written.
func rehearse(ctx context.Context, api *client.Client, changes []change) (refusals []error, err error) {
	refusals = make([]error, len(changes))
	requests, going := errgroup.WithContext(ctx)
	requests.SetLimit(client.Parallel)
	for i := range changes {
		requests.Go(func() error {
			var after json.RawMessage
			c := &changes[i]
			err := api.Do(going, http.MethodPut, c.path()+"?dry_run=true", c.body, &after)
			if _, refused := errors.AsType[*client.Problem](err); refused {
				refusals[i], err = c.explain(err), nil
			}
			c.after = gjson.ParseBytes(after)
			return err
		})
	}
	err = requests.Wait()
	return slices.DeleteFunc(refusals, func(refusal error) bool { return refusal == nil }), err
}

func readHoldings(ctx context.Context, api *client.Client) (stored holdings, err error) {
	stored = holdings{}
	for _, kind := range Sections {
		if stored[kind], err = list(ctx, api, item{kind: kind, id: configs.Only}); err != nil {
			return nil, err
		}
	}
	return stored, nil
}

// list returns the stored resources of an item's kind, by id.
func list(ctx context.Context, api *client.Client, it item) (map[string]gjson.Result, error) {
	stored := map[string]gjson.Result{}
	if it.kind.Single() {
		var body json.RawMessage
		err := api.Do(ctx, http.MethodGet, it.path(), nil, &body)
		if problem, ok := errors.AsType[*client.Problem](err); ok && problem.Status == http.StatusNotFound {
			return stored, nil
		}
		stored[it.id] = gjson.ParseBytes(body)
		return stored, err
	}
	bodies, err := client.List[json.RawMessage](ctx, api, "/v1/"+string(it.kind), nil, 0)
	for _, body := range bodies {
		resource := gjson.ParseBytes(body)
		stored[resource.Get("id").Str] = resource
	}
	return stored, err
}

func (c change) write(ctx context.Context, api *client.Client, options Options) error {
	verb := "create"
	if c.before.Exists() {
		verb = "update"
	}
	if options.DryRun {
		fmt.Fprintf(options.Out, "would %s %s\n", verb, c.item)
		if c.before.Exists() {
			writeDifference(options.Out, c.before, c.after)
		}
		return nil
	}
	if err := api.Do(ctx, http.MethodPut, c.path(), c.body, nil); err != nil {
		return c.explain(err)
	}
	fmt.Fprintf(options.Out, "%sd %s\n", verb, c.item)
	return nil
}

func (c change) publish(ctx context.Context, api *client.Client, options Options) error {
	if options.DryRun {
		fmt.Fprintf(options.Out, "would publish %s\n", c.item)
		return nil
	}
	var published struct {
		Version  int               `json:"version"`
		Warnings []configs.Problem `json:"warnings"`
	}
	if err := api.Do(ctx, http.MethodPost, c.path()+"/publish", nil, &published); err != nil {
		return c.explain(err)
	}
	fmt.Fprintf(options.Out, "published %s as version %d\n", c.item, published.Version)
	if options.Strict && len(published.Warnings) > 0 {
		return fmt.Errorf("%s cannot take calls: %w", c.item, configs.Problems(published.Warnings))
	}
	for _, warning := range published.Warnings {
		fmt.Fprintln(options.Out, "warning:", c.source.At(warning.Field).Errorf("%s: %s", warning.Field, warning.Message))
	}
	return nil
}
