# yaml-language-server: $schema=../../docs/schemas/apply.json
# Twilio Elastic SIP Trunking; see docs/carriers/twilio.md. Not tried against a live account.
# Put in your own termination URI, user name and numbers, and export TWILIO_SIP_PASSWORD.
trunks:
  twilio:
    # Compare with https://www.twilio.com/docs/sip-trunking/ip-addresses
    allowed_addresses:
      - 54.172.60.0/30
      - 54.244.51.0/30
      - 54.171.127.192/30
      - 35.156.191.128/30
      - 54.65.63.192/30
      - 54.169.127.128/30
      - 54.252.254.64/30
      - 177.71.206.192/30
    address: example.pstn.twilio.com
    outbound_auth:
      username: offhook
      password: ${TWILIO_SIP_PASSWORD}
    codecs: [PCMU, PCMA]
    calls_per_second: 1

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
          mode: blind

numbers:
  "+14155550100":
    trunk_id: twilio
    agent_id: reception
