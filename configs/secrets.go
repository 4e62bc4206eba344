package configs

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
)

// New returns an empty resource of a kind, or nil for a kind that this release does not know.
func New(kind Kind) Resource {
	for _, r := range []Resource{&Provider{}, &Agent{}, &Trunk{}, &Number{}, &Webhook{}, &Secret{}, &Admission{}, &Signing{}, &Retention{}} {
		if r.Kind() == kind {
			return r
		}
	}
	return nil
}

// Copy returns a shallow copy, whose metadata and secrets can be changed.
func Copy[R Resource](r R) R {
	original := reflect.ValueOf(r).Elem()
	copied := reflect.New(original.Type())
	copied.Elem().Set(original)
	return copied.Interface().(R)
}

// Same reports whether two resources, or parts of them, would be stored alike.
func Same[T any](a, b T) bool {
	first, err := json.Marshal(a)
	second, _ := json.Marshal(b)
	return err == nil && bytes.Equal(first, second)
}

// Redacted returns a copy that names its secrets in place of holding them.
func Redacted[R Resource](r R) R {
	r = Copy(r)
	var set []string
	for name, value := range r.Secrets() {
		if *value != "" {
			set, *value = append(set, name), ""
		}
	}
	slices.Sort(set)
	r.Metadata().SecretsSet = set
	return r
}

// KeepSecrets gives next the secrets of the resource it replaces, where it has left them out.
func KeepSecrets(next, previous Resource) {
	kept := Copy(previous).Secrets()
	for name, value := range next.Secrets() {
		if *value == "" && kept[name] != nil {
			*value = *kept[name]
		}
	}
}
