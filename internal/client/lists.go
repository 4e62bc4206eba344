package client

import (
	"context"
	"maps"
	"net/http"
	"net/url"
	"strconv"
)

const largestPage = 1000

// List reads a list's pages until it has the most items that are wanted, or with 0, all of them.
func List[T any](ctx context.Context, c *Client, path string, filters url.Values, most int) ([]T, error) {
	items, query := []T{}, url.Values{"limit": {strconv.Itoa(largestPage)}}
	maps.Copy(query, filters)
	for {
		if most > 0 {
			query.Set("limit", strconv.Itoa(min(most-len(items), largestPage)))
		}
		var page struct {
			Items []T    `json:"items"`
			Next  string `json:"next_cursor"`
		}
		if err := c.Do(ctx, http.MethodGet, path+"?"+query.Encode(), nil, &page); err != nil {
			return nil, err
		}
		if items = append(items, page.Items...); page.Next == "" || most > 0 && len(items) >= most {
			return items, nil
		}
		query.Set("cursor", page.Next)
	}
}
