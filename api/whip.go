package api

import (
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/rs/cors"

	"offhook/media"
)

const (
	whipPath     = "/v1/whip/"
	sdpType      = "application/sdp"
	fragmentType = "application/trickle-ice-sdpfrag"
	maxSDP       = 64 << 10
	sdpPatience  = 10 * time.Second
)

// whip serves a browser's signalling (RFC 9725). A call's URL is both its endpoint and its session.
// Its token is all the proof that is asked for, so any origin may use it.
func (s *server) whip() http.Handler {
	routes := http.NewServeMux()
	routes.Handle("POST "+whipPath+"{id}", s.withToken(s.postOffer))
	routes.Handle("PATCH "+whipPath+"{id}", s.withToken(s.patchICE))
	routes.Handle("DELETE "+whipPath+"{id}", s.withToken(func(_ http.ResponseWriter, r *http.Request, tenant, id string) error {
		return s.Calls.Leave(r.Context(), tenant, id)
	}))
	return cors.New(cors.Options{
		AllowedMethods: []string{http.MethodPost, http.MethodPatch, http.MethodDelete},
		AllowedHeaders: []string{"Authorization", "Content-Type", "If-Match"}, ExposedHeaders: []string{"Location"}, MaxAge: preflightLife,
	}).Handler(withProblems(routes))
}

func (s *server) withToken(serve func(w http.ResponseWriter, r *http.Request, tenant, id string) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		id := r.PathValue("id")
		tenant, good := s.Calls.BrowserTenant(bearer(r), id)
		if !good {
			unauthorized(w, "the token is missing, or is not this call's; send the one that came with whip_url as Authorization: Bearer TOKEN")
			return
		}
		if err := serve(w, r, tenant, id); errors.Is(err, media.ErrBadOffer) {
			writeProblem(w, http.StatusUnprocessableEntity, err.Error())
		} else if err != nil {
			sendProblem(w, s.problem(r.Context(), operation{id: "whip"}, forVisitor(err)))
		}
	})
}

func (s *server) postOffer(w http.ResponseWriter, r *http.Request, tenant, id string) error {
	offer, err := readSDP(w, r, sdpType)
	if err != nil {
		return err
	}
	answer, err := s.Calls.Offer(r.Context(), tenant, id, offer)
	if err != nil {
		return err
	}
	w.Header().Set("Location", whipPath+id)
	w.Header().Set("Content-Type", sdpType)
	w.WriteHeader(http.StatusCreated)
	w.Write([]byte(answer))
	return nil
}

func (s *server) patchICE(w http.ResponseWriter, r *http.Request, tenant, id string) error {
	fragment, err := readSDP(w, r, fragmentType)
	if err != nil {
		return err
	}
	answer, err := s.Calls.PatchICE(r.Context(), tenant, id, fragment)
	if err != nil {
		return err
	}
	if answer == "" {
		w.WriteHeader(http.StatusNoContent)
		return nil
	}
	w.Header().Set("Content-Type", fragmentType)
	w.Write([]byte(answer))
	return nil
}

func readSDP(w http.ResponseWriter, r *http.Request, want string) (string, error) {
	if got, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); got != want {
		return "", huma.Error415UnsupportedMediaType("the Content-Type must be " + want)
	}
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(sdpPatience)) // it fails only without a connection
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxSDP))
	if err != nil {
		return "", huma.Error422UnprocessableEntity(fmt.Sprintf("the SDP must arrive within %v, and be under the limit of %d KiB", sdpPatience, maxSDP>>10))
	}
	return string(body), nil
}
