# One node on SQLite. From a checkout: docker compose -f deploy/compose.yaml up -d
name: offhook

services:
  offhook:
    build: ..
    # SIP names addresses inside its messages, and audio uses thousands of ports.
    network_mode: host
    environment:
      OFFHOOK_SIP: ${OFFHOOK_SIP:-0.0.0.0:5060}
      OFFHOOK_HTTP: ${OFFHOOK_HTTP:-127.0.0.1:8080}
      OFFHOOK_PUBLIC_IP: ${OFFHOOK_PUBLIC_IP:-}
      OFFHOOK_PUBLIC_URL: ${OFFHOOK_PUBLIC_URL:-}
      OFFHOOK_DATABASE: ${OFFHOOK_DATABASE:-}
      OFFHOOK_API_KEY: ${OFFHOOK_API_KEY:-}
      OFFHOOK_SECRET_KEY: ${OFFHOOK_SECRET_KEY:-}
      OFFHOOK_LOG_FORMAT: json
      OTEL_EXPORTER_OTLP_ENDPOINT: ${OTEL_EXPORTER_OTLP_ENDPOINT:-}
    volumes:
      - data:/var/lib/offhook
      - models:/var/cache/offhook
    # The drain's 10 minutes, and the time to write what is queued.
    stop_grace_period: 11m
    restart: unless-stopped
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    ulimits:
      nofile: 262144

volumes:
  data:
  models:
