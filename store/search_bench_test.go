//go:build unix

package store_test

import (
	"testing"

	"offhook/configs"
	"offhook/store"
)

func BenchmarkStoreSearch(b *testing.B) {
	for _, database := range []string{"sqlite", "postgres"} {
		b.Run(database, func(b *testing.B) {
			s := openLoaded(b, database == "postgres")
			for name, text := range map[string]string{"absent": "zebra", "common": "thursday", "number": "415 999 9999", "id": storedID("call", 5)} {
				b.Run(name, func(b *testing.B) {
					for b.Loop() {
						_, err := s.SearchCalls(b.Context(), configs.DefaultTenant, text, store.CallFilter{}, store.Paging{Limit: 50})
						check(b, err)
					}
				})
			}
		})
	}
}
