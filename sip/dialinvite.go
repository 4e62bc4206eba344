package sip

import (
	"context"
	"fmt"
	"time"

	sipgo "github.com/emiago/sipgo/sip"

	"offhook/internal/safely"
)

// silenceLimit is how long a server may say nothing at all to an INVITE, which is then sent five
// times on UDP. One that is alive sends 100 within 200 ms (RFC 3261 §17.2.1).
const silenceLimit = 8 * time.Second

// A sentInvite is the transaction of an INVITE that opens a call. It can outlive the call, and so
// holds nothing of it.
type sentInvite struct {
	endpoint   *endpoint
	base       dialog
	request    *sipgo.Request
	tx         *sipgo.ClientTx
	proceeding bool                      // it has had a provisional response
	later      chan *sipgo.Response      // every 2xx after the first
	acks       map[string]*sipgo.Request // by the tag that answered
}

func (a *Agent) sendInvite(ctx context.Context, base dialog, request *sipgo.Request) (*sentInvite, error) {
	e := a.endpoint
	if err := e.prepare(ctx, request, base.entry); err != nil {
		return nil, err
	}
	s := &sentInvite{endpoint: e, base: base, request: request, later: make(chan *sipgo.Response, maxForks), acks: map[string]*sipgo.Request{}}
	err := e.whileOpen(func() (err error) {
		s.tx, err = e.transactions.Request(ctx, request)
		return err
	})
	if err != nil {
		return nil, err
	}
	s.tx.OnRetransmission(func(response *sipgo.Response) {
		select {
		case s.later <- response:
		default: // it will be repeated
		}
	})
	return s, nil
}

// await returns the final response. After an error the INVITE must be withdrawn.
func (s *sentInvite) await(ctx context.Context, provisional func(*sipgo.Response)) (*sipgo.Response, error) {
	for silence := time.After(silenceLimit); ; {
		select {
		case response := <-s.tx.Responses():
			if !response.IsProvisional() {
				return response, nil
			}
			s.proceeding, silence = true, nil
			provisional(response)
		case <-silence:
			return nil, fmt.Errorf("%s did not respond within %v", s.base.entry.remote, silenceLimit)
		case <-s.tx.Done():
			return nil, fmt.Errorf("lost contact with %s", s.base.entry.remote)
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// withdraw cancels the INVITE, which must wait for a provisional response, and hangs up on a 2xx
// that comes all the same. It stops waiting 32 s after the CANCEL (RFC 3261 §9.1).
func (s *sentInvite) withdraw() {
	var giveUp <-chan time.Time
	for {
		if s.proceeding && giveUp == nil {
			giveUp = time.After(transactionTimeout)
			cancel := s.cancellation()
			safely.Go(s.endpoint.log, func() { s.endpoint.deliver(cancel, s.base.entry) })
		}
		select {
		case response := <-s.tx.Responses():
			if response.IsProvisional() {
				s.proceeding = true
				continue
			}
			if response.IsSuccess() {
				bye := s.dismiss(response)
				safely.Go(s.endpoint.log, s.linger)
				<-bye
			}
		case <-giveUp:
			s.tx.Terminate()
		case <-s.tx.Done():
		}
		return
	}
}

func (s *sentInvite) cancellation() *sipgo.Request {
	cancel, _ := s.base.request(sipgo.CANCEL, s.request.CSeq().SeqNo)
	cancel.PrependHeader(s.request.Via().Clone())
	cancel.SetTransport(s.request.Transport())
	cancel.SetDestination(s.request.Destination())
	cancel.Laddr = s.request.Laddr
	return cancel
}

// branch returns the dialog that a response sets up (RFC 3261 §12.1.2).
func (s *sentInvite) branch(response *sipgo.Response) *dialog {
	d := s.base
	d.localSeq = s.request.CSeq().SeqNo
	d.establish(response)
	return &d
}

// acknowledge sends the ACK for a dialog's 2xx (RFC 3261 §13.2.2.4).
func (s *sentInvite) acknowledge(d *dialog) {
	ack := ackFor(s.endpoint, d, s.request)
	s.acks[d.remoteTag] = ack
	s.endpoint.post(ack, d.entry)
}

// dismiss acknowledges a 2xx that no call wants, and hangs up. The channel is closed after that.
func (s *sentInvite) dismiss(response *sipgo.Response) <-chan struct{} {
	d, done := s.branch(response), make(chan struct{})
	s.acknowledge(d)
	safely.Go(s.endpoint.log, func() {
		defer close(done)
		// Well above the PRACKs that the branch may have had, since a CSeq need only rise.
		s.endpoint.exchange(s.endpoint.within(d, sipgo.BYE, d.localSeq+2*maxReliable), d.entry, d.digestClient())
	})
	return done
}

// linger deals with each 2xx after the first: a repeat, or another branch of a forked call.
func (s *sentInvite) linger() {
	for {
		select {
		case response := <-s.later:
			if ack := s.acks[toTag(response)]; ack != nil {
				s.endpoint.post(ack, s.base.entry)
			} else if len(s.acks) < maxForks {
				s.dismiss(response)
			}
		case <-s.tx.Done():
			return
		}
	}
}

func toTag(response *sipgo.Response) string {
	if response.To() == nil {
		return ""
	}
	return tagOf(response.To().Params)
}
