package telemetry

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"

	otlp "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"
)

// A collector takes spans over OTLP/HTTP. OpenTelemetry's own client for that links all of gRPC.
type collector struct {
	url    string
	header http.Header
}

// setting reads an exporter's variable, of which the one for traces wins.
func setting(name string) string {
	return cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_"+name), os.Getenv("OTEL_EXPORTER_OTLP_"+name))
}

// collectorFromEnvironment returns nil if traces are off.
func collectorFromEnvironment() (*collector, error) {
	endpoint := strings.TrimSpace(setting("ENDPOINT"))
	if endpoint == "" || strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true") || os.Getenv("OTEL_TRACES_EXPORTER") == "none" {
		return nil, nil
	}
	address, err := url.Parse(endpoint)
	if err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Host == "" {
		return nil, errors.New("OTEL_EXPORTER_OTLP_ENDPOINT must be a URL such as http://127.0.0.1:4318")
	}
	if protocol := setting("PROTOCOL"); protocol != "" && protocol != "http/protobuf" {
		return nil, fmt.Errorf("traces are sent as http/protobuf, not %s; unset OTEL_EXPORTER_OTLP_PROTOCOL and use the collector's HTTP port, usually 4318", protocol)
	}
	if os.Getenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") == "" {
		address = address.JoinPath("v1/traces")
	}
	c := &collector{address.String(), http.Header{"Content-Type": {"application/x-protobuf"}}}
	for pair := range strings.FieldsFuncSeq(setting("HEADERS"), func(r rune) bool { return r == ',' }) {
		name, escaped, paired := strings.Cut(pair, "=")
		value, err := url.PathUnescape(escaped)
		if !paired || err != nil {
			return nil, errors.New("OTEL_EXPORTER_OTLP_HEADERS must be NAME=VALUE pairs between commas, with the values percent-encoded")
		}
		c.header.Set(strings.TrimSpace(name), strings.TrimSpace(value))
	}
	return c, nil
}

func (*collector) Start(context.Context) error { return nil }
func (*collector) Stop(context.Context) error  { return nil }

// UploadTraces implements otlptrace.Client. On the wire, TracesData is the export request.
func (c *collector) UploadTraces(ctx context.Context, spans []*otlp.ResourceSpans) error {
	body, err := proto.Marshal(&otlp.TracesData{ResourceSpans: spans})
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = c.header.Clone()
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, 4<<10) // which keeps the connection
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("the collector answered HTTP %d", response.StatusCode)
	}
	return nil
}
