package api

import (
	"context"
	"net/http"
	"time"

	"offhook/configs"
	"offhook/internal/record"
	"offhook/store"
)

// caughtUp lets a read see what calls on this node have just done, unless the database is behind.
func (s *server) caughtUp(ctx context.Context) *store.Store {
	ctx, cancel := context.WithTimeout(ctx, 250*time.Millisecond)
	defer cancel()
	_ = s.Store.Queue.Sync(ctx) // what is stored is still worth reading
	return s.Store
}

// Signalling is a call's SIP messages, with credentials and keys masked.
type Signalling struct {
	Items []record.SIPMessage `json:"items" nullable:"false"`
}

func (s *server) addCalls() {
	handle(s, operation{id: "list-calls", route: "GET /v1/calls", summary: "List calls, newest first"},
		func(ctx context.Context, tenant string, in *struct {
			Text string `query:"q" maxLength:"200" doc:"A number, a call id, or words in the timeline or summary. Each page looks through 2000 calls, so it may be empty and still have a next_cursor."`
			store.CallFilter
			store.Paging
		},
		) (store.Page[record.CallSummary], error) {
			s.caughtUp(ctx)
			if err := s.readCallNumbers(ctx, tenant, &in.CallFilter); err != nil {
				return store.Page[record.CallSummary]{}, err
			}
			return s.Store.SearchCalls(ctx, tenant, in.Text, in.CallFilter, in.Paging)
		})
	handle(s, operation{id: "get-call", route: "GET /v1/calls/{id}", summary: "Get a call's record and timeline"},
		func(ctx context.Context, tenant string, in *ByID) (record.Call, error) {
			return s.caughtUp(ctx).Call(ctx, tenant, in.ID)
		})
	handle(s, operation{id: "get-call-sip", route: "GET /v1/calls/{id}/sip", summary: "Get the SIP messages of all of a call's legs, oldest first"},
		func(ctx context.Context, tenant string, in *ByID) (Signalling, error) {
			messages, err := s.Calls.SIPMessages(ctx, tenant, in.ID)
			return Signalling{messages}, err
		})
	perform(s, operation{id: "erase-call", route: "DELETE /v1/calls/{id}", summary: "Erase a call, ending it if it is live"},
		func(ctx context.Context, tenant string, in *ByID) error { return s.Calls.EraseCall(ctx, tenant, in.ID) })
	handle(s, operation{id: "analyze-call", route: "POST /v1/calls/{id}/analyze", summary: "Analyse a call again, with its agent's newest settings", status: http.StatusAccepted},
		func(ctx context.Context, tenant string, in *ByID) (record.CallSummary, error) {
			s.caughtUp(ctx)
			if err := s.Calls.Jobs.Reanalyse(ctx, tenant, in.ID); err != nil {
				return record.CallSummary{}, err
			}
			return s.Store.CallSummary(ctx, tenant, in.ID)
		})
	stream(s, operation{id: "follow-call", route: "GET /v1/calls/{id}/events", summary: "Stream a call's status and timeline from its start until it ends"},
		func(ctx context.Context, tenant string, in *ByID, events *eventWriter) error {
			return s.follow(ctx, tenant, in.ID, events)
		})
}

// follow reads a call's events from the store, so it works on any node and for a call that is over.
func (s *server) follow(ctx context.Context, tenant, id string, events *eventWriter) error {
	// A reply is saved when it has been played, which can be after the tools that follow it.
	const lookBack = configs.MaxToolRounds * (configs.MaxToolCalls + 2)
	var status record.Status
	sent, newest := map[int]bool{}, 0
	s.caughtUp(ctx)
	for poll := time.Tick(100 * time.Millisecond); ; {
		call, err := s.Store.CallSummary(ctx, tenant, id)
		if err != nil {
			return err
		}
		entries, err := s.Store.Timeline(ctx, id, newest-lookBack)
		if err != nil {
			return err
		}
		if call.Status != status && call.Status != record.Ended {
			events.send("status", call)
		}
		status = call.Status
		for _, entry := range entries {
			if !sent[entry.Seq] {
				sent[entry.Seq], newest = true, max(newest, entry.Seq)
				events.send("entry", entry)
			}
		}
		if status == record.Ended {
			events.send("ended", call)
			return nil
		}
		events.keepAlive()
		select {
		case <-poll:
		case <-ctx.Done():
			return nil
		}
	}
}
