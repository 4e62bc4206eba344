# yaml-language-server: $schema=../../docs/schemas/apply.json
# A Telnyx credential connection; see docs/carriers/telnyx.md. Not tried against a live account.
# Put in your own user name and numbers, and export TELNYX_SIP_PASSWORD.
trunks:
  telnyx:
    address: sip.telnyx.com
    register: true
    outbound_auth:
      username: offhook
      password: ${TELNYX_SIP_PASSWORD}
    region: US

providers:
  local:
    type: local

agents:
  reception:
    config:
      greeting: Hello, how can I help?
      prompt: You are a receptionist on the phone. Answer in one short sentence.
      stt: {provider: local}
      llm: {provider: local}
      tts: {provider: local}
      transfers:
        - name: desk
          destination: "+14155550199"
          description: Use it for requests like "Can I speak to a person?"
          mode: bridged

numbers:
  "+14155550100":
    trunk_id: telnyx
    agent_id: reception
