package serve

import (
	"cmp"
	"maps"
	"net/url"
	"strconv"
)

// paging places a page in its list. Pages count from 1.
type paging struct {
	Page  int `json:"page"`
	Pages int `json:"pages"`
	Total int `json:"total"`

	query url.Values
}

// pageOf returns the part of a list that a query asks for. Past the end, that is nothing.
func pageOf[T any](list []T, size int, query url.Values) ([]T, paging, error) {
	n, err := strconv.Atoi(cmp.Or(query.Get("page"), "1"))
	if err != nil || n < 1 {
		return nil, paging{}, badRequest("page must be a number from 1")
	}
	p := paging{Page: n, Pages: max(1, (len(list)+size-1)/size), Total: len(list), query: query}
	if n > p.Pages {
		return nil, p, nil
	}
	return firstN(list[(n-1)*size:], size), p, nil
}

// Previous and Next return links, or "".
func (p paging) Previous() string { return p.link(min(p.Page-1, p.Pages)) }
func (p paging) Next() string     { return p.link(p.Page + 1) }

func (p paging) link(page int) string {
	if page < 1 || page > p.Pages {
		return ""
	}
	query := maps.Clone(p.query)
	query.Set("page", strconv.Itoa(page))
	return "?" + query.Encode()
}
