package api

import (
	"context"
	"maps"
	"slices"
	"strings"

	"offhook/configs"
	"offhook/internal/phone"
	"offhook/internal/record"
	"offhook/store"
)

// readCallNumbers rewrites a filter's numbers as records hold them.
func (s *server) readCallNumbers(ctx context.Context, tenant string, f *store.CallFilter) (err error) {
	f.FromNumber, err = readNumber(s.catalog, tenant, "query.from_number", f.FromNumber, func(number string) (store.Page[record.CallSummary], error) {
		return s.Store.Calls(ctx, tenant, store.CallFilter{FromNumber: number}, store.Paging{Limit: 1})
	})
	if err != nil {
		return err
	}
	f.ToNumber, err = readNumber(s.catalog, tenant, "query.to_number", f.ToNumber, func(number string) (store.Page[record.CallSummary], error) {
		return s.Store.Calls(ctx, tenant, store.CallFilter{ToNumber: number}, store.Paging{Limit: 1})
	})
	return err
}

// readNumber returns a number in a query as records hold it. National digits may be a number in
// several of the tenant's countries, and stand for the one of which find has a record.
func readNumber[T any](catalog *store.Catalog, tenant, field, spelled string, find func(number string) (store.Page[T], error)) (string, error) {
	if strings.HasPrefix(spelled, " ") { // an unescaped plus
		spelled = "+" + spelled
	}
	digits, ok := phone.Digits(spelled)
	switch {
	case !ok:
		return spelled, nil
	case len(digits) <= phone.MaxExtension:
		return digits, nil
	case digits[0] == '+':
		if e164, ok := phone.E164(digits, ""); ok {
			return e164, nil
		}
		return spelled, nil
	}
	readings := map[string]bool{}
	for region := range regionsOf(catalog, tenant) {
		if e164, ok := phone.E164(digits, region); ok {
			readings[e164] = true
		}
	}
	var held []string
	for _, e164 := range slices.Sorted(maps.Keys(readings)) {
		page, err := find(e164)
		if err != nil {
			return "", err
		}
		if len(page.Items) > 0 {
			held = append(held, e164)
		}
	}
	switch len(held) {
	case 0:
		return spelled, nil
	case 1:
		return held[0], nil
	}
	return "", configs.Invalid(field, "could be %s; give it with its country code", strings.Join(held, " or "))
}

// regionsOf returns the countries of a tenant's trunks and numbers, and "" for none.
func regionsOf(catalog *store.Catalog, tenant string) map[string]bool {
	regions := map[string]bool{"": true}
	for _, trunk := range store.All[*configs.Trunk](catalog, tenant) {
		regions[trunk.Region] = true
	}
	// Parsing is slow, and numbers that start alike share a country code.
	const startLength = len("+353")
	last := ""
	for _, number := range store.All[*configs.Number](catalog, tenant) {
		if start := number.ID[:min(len(number.ID), startLength)]; start != last {
			last, regions[phone.Region(number.ID)] = start, true
		}
	}
	return regions
}
