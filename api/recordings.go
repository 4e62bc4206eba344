package api

import (
	"context"
	"errors"
	"mime"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"offhook/store"
)

const wavType = "audio/wav"

func (s *server) addRecordings() {
	get := operation{id: "get-recording", route: "GET /v1/calls/{id}/recording", summary: "Get a call's audio, or a Range of it: the caller left, what they heard right"}
	register(s, get, func(ctx context.Context, tenant string, in *ByID) (*huma.StreamResponse, error) {
		s.caughtUp(ctx)
		file, err := s.Calls.OpenRecording(ctx, tenant, in.ID)
		if errors.Is(err, store.ErrNotFound) {
			return nil, huma.Error404NotFound("there is no audio for this call; it was deleted, or its agent's config lacks recording: true")
		}
		if err != nil {
			return nil, err
		}
		return &huma.StreamResponse{Body: func(response huma.Context) {
			defer file.Close()
			r, w := humago.Unwrap(response)
			w.Header().Set("Content-Type", wavType)
			w.Header().Set("Content-Disposition", mime.FormatMediaType("inline", map[string]string{"filename": in.ID + ".wav"}))
			http.ServeContent(w, r, "", time.Time{}, file)
		}}, nil
	})
	s.success(get).Content = map[string]*huma.MediaType{wavType: {Schema: &huma.Schema{Type: huma.TypeString, Format: "binary"}}}
	perform(s, operation{id: "erase-recording", route: "DELETE /v1/calls/{id}/recording", summary: "Erase a call's audio, and keep the rest"},
		func(ctx context.Context, tenant string, in *ByID) error {
			s.caughtUp(ctx)
			return s.Calls.DeleteRecording(ctx, tenant, in.ID)
		})
}
