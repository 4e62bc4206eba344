version: "2"

run:
  build-tags: [interop, soak]
  allow-serial-runners: true

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [offhook]

linters:
  enable: [bodyclose, copyloopvar, depguard, errorlint, intrange, misspell, nolintlint, revive, rowserrcheck, unconvert, usestdlibvars, wastedassign]
  exclusions:
    presets: [std-error-handling]
  settings:
    errcheck:
      exclude-functions:
        # A failed write means that the client has gone.
        - (net/http.ResponseWriter).Write
        - io.WriteString(net/http.ResponseWriter)
        - (*database/sql.Tx).Rollback
    misspell:
      locale: UK
      mode: restricted
      ignore-rules: [finalize, dialing, recognizer, synthesizer, synthesize, analyze, analyzed, dialog, dialogs, authorization, catalog, initialize, serialization, color, center]
    depguard:
      # A package imports only from the rows below its own: see docs/architecture.md.
      rules:
        below-api:
          files: ["**/call/**", "!$test"]
          deny:
            - {pkg: offhook/api, desc: calls know nothing of HTTP}
        middle:
          files: ["**/sip/**", "**/agent/**", "**/store/**", "**/media/**", "**/resolver/**", "**/configs/**", "!$test"]
          deny:
            - {pkg: offhook/api, desc: it is in a row above}
            - {pkg: offhook/call, desc: it is in a row above}
        not-sip:
          files: ["**/agent/**", "**/store/**", "**/media/**", "**/resolver/**", "**/configs/**", "!$test"]
          deny:
            - {pkg: offhook/sip, desc: only calls use SIP}
        not-agent:
          files: ["**/sip/**", "**/store/**", "**/media/**", "**/resolver/**", "**/configs/**", "!$test"]
          deny:
            - {pkg: offhook/agent, desc: it is not in a row below}
        not-store:
          files: ["**/sip/**", "**/agent/**", "**/media/**", "**/resolver/**", "**/configs/**", "!$test"]
          deny:
            - {pkg: offhook/store, desc: it is not in a row below}
        agent:
          files: ["**/agent/**", "!$test"]
          deny:
            - {pkg: offhook/media$, desc: an agent sees only audio.Line}
            - {pkg: github.com/pion, desc: an agent sees only audio.Line}
        not-resolver:
          files: ["**/media/**", "**/configs/**", "!$test"]
          deny:
            - {pkg: offhook/resolver, desc: it is not in a row below}
        not-media:
          files: ["**/resolver/**", "**/configs/**", "!$test"]
          deny:
            - {pkg: offhook/media, desc: it is not in a row below}
        leaves:
          files:
            - "**/internal/{audio,download,egress,phone,record,safely,telemetry,template,yamlfile}/**"
            - "!$test"
          list-mode: lax
          allow: [offhook/internal]
          deny:
            - {pkg: offhook/, desc: a leaf imports only other leaves}
