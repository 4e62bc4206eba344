package main

import (
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"offhook/internal/yamlfile"
)

// A configFile is a YAML file whose keys are the command's flags. Flags and variables win over it.
type configFile string

// BeforeResolve is kong's hook for adding a source of values.
func (configFile) BeforeResolve(ctx *kong.Context, trace *kong.Path) error {
	file, err := readYAML(string(ctx.FlagValue(trace.Flag).(configFile)))
	if err != nil {
		return err
	}
	fields, err := file.Fields()
	if err != nil {
		return err
	}
	values, seen := map[string]string{}, map[string]bool{}
	for _, field := range fields {
		name := strings.ReplaceAll(strings.ToLower(field.Name), "_", "-")
		known := slices.IndexFunc(ctx.Selected().Flags, func(flag *kong.Flag) bool { return flag.Name == name && flag != trace.Flag })
		if known < 0 {
			return field.Key.Errorf("%s is not a setting; `offhook serve --help` lists them", field.Name)
		}
		if seen[name] {
			return field.Key.Errorf("%s is given twice", name)
		}
		seen[name] = true
		flag := ctx.Selected().Flags[known]
		if field.IsNull() || slices.ContainsFunc(flag.Envs, func(name string) bool { return os.Getenv(name) != "" }) {
			continue
		}
		var texts []string
		for _, item := range field.Items() {
			text, err := item.Text()
			if texts = append(texts, text); err != nil {
				return err
			}
		}
		values[name] = strings.Join(texts, ",")
		if flag.Enum != "" && !flag.EnumMap()[values[name]] {
			return field.Key.Errorf("%s must be one of %s", field.Name, flag.Enum)
		}
		token := kong.Token{Type: kong.FlagValueToken, Value: values[name]}
		if err := flag.Mapper.Decode(&kong.DecodeContext{Value: flag.Value, Scan: kong.ScanFromTokens(token)}, reflect.New(flag.Target.Type()).Elem()); err != nil {
			return field.Key.Errorf("%s: %w", field.Name, err)
		}
	}
	ctx.AddResolver(kong.ResolverFunc(func(_ *kong.Context, _ *kong.Path, flag *kong.Flag) (any, error) {
		if value, set := values[flag.Name]; set {
			return value, nil
		}
		return nil, nil
	}))
	return nil
}

func readYAML(path string) (yamlfile.Value, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return yamlfile.Value{}, fmt.Errorf("cannot read the file: %w", err)
	}
	return yamlfile.Parse(path, text, os.LookupEnv)
}
