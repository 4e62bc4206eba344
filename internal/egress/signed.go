package egress

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

// SecretPrefix starts every signing secret.
const SecretPrefix = "whsec_"

// NewSecret returns a random signing secret.
func NewSecret() string {
	key := make([]byte, 32)
	rand.Read(key)
	return SecretPrefix + base64.StdEncoding.EncodeToString(key)
}

// A Request is signed by the Standard Webhooks scheme when it is sent.
type Request struct {
	Method, URL string
	Header      http.Header
	Body        []byte   // JSON, or nil
	ID          string   // the same for every attempt at one thing
	Secrets     []string // each adds a signature
	Timeout     time.Duration
	MaxResponse int // bytes; 0 ignores the response's body
}

// A Response is a server's answer, whatever its status.
type Response struct {
	Status int
	Body   []byte
}

// OK reports a 2xx status.
func (r Response) OK() bool { return r.Status/100 == 2 }

// Why a request got no answer. None of them quotes the URL, which may hold a secret.
var (
	ErrUnreachable = errors.New("the server could not be reached")
	ErrTimeout     = errors.New("the server did not answer in time")
	ErrBroken      = errors.New("the connection broke before the answer was complete")
	ErrTooLarge    = errors.New("the response is too large")
)

// Send signs and sends the request.
func (r Request) Send(ctx context.Context, client *http.Client) (Response, error) {
	ctx, cancel := context.WithTimeout(ctx, r.Timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, r.Method, r.URL, bytes.NewReader(r.Body))
	if err != nil {
		return Response{}, fmt.Errorf("%w: its URL is not valid", ErrUnreachable)
	}
	request.Header.Set("User-Agent", "Offhook")
	if r.Body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	maps.Copy(request.Header, r.Header)
	if err := r.sign(request.Header); err != nil {
		return Response{}, err
	}
	response, err := client.Do(request)
	if err != nil {
		return Response{}, Explain(err)
	}
	defer response.Body.Close()

	const drain = 4 << 10 // reading a short body to its end keeps the connection
	answer := Response{Status: response.StatusCode}
	body, err := io.ReadAll(io.LimitReader(response.Body, int64(max(r.MaxResponse+1, drain))))
	switch {
	case r.MaxResponse == 0:
	case err != nil:
		return answer, Explain(err)
	case len(body) > r.MaxResponse:
		return answer, fmt.Errorf("%w: the limit is %d KiB", ErrTooLarge, r.MaxResponse>>10)
	default:
		answer.Body = bytes.TrimPrefix(body, []byte("\ufeff"))
	}
	return answer, nil
}

func (r Request) sign(header http.Header) error {
	now := time.Now()
	signatures := make([]string, len(r.Secrets))
	for i, secret := range r.Secrets {
		signer, err := standardwebhooks.NewWebhook(secret)
		if err == nil {
			signatures[i], err = signer.Sign(r.ID, now, r.Body)
		}
		if err != nil {
			return fmt.Errorf("signing the request: %w", err)
		}
	}
	header.Set(standardwebhooks.HeaderWebhookID, r.ID)
	header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	header.Set(standardwebhooks.HeaderWebhookSignature, strings.Join(signatures, " "))
	return nil
}

// Explain turns an HTTP client's error into one of this package's.
func Explain(err error) error {
	var (
		lookup      *net.DNSError
		op          *net.OpError
		certificate *tls.CertificateVerificationError
	)
	switch {
	case errors.As(err, &lookup):
		return fmt.Errorf("%w: its name was not found", ErrUnreachable)
	case errors.As(err, &op) && op.Op == "dial":
		return fmt.Errorf("%w: %w", ErrUnreachable, op.Err)
	case errors.As(err, &certificate):
		return fmt.Errorf("%w: its TLS certificate is not trusted", ErrUnreachable)
	case errors.Is(err, context.DeadlineExceeded):
		return ErrTimeout
	}
	return ErrBroken
}
