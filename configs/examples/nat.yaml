# yaml-language-server: $schema=../../docs/schemas/apply.json
# A node behind NAT; see docs/carriers/nat.md. Not tried against a live carrier.
# Put in your own carrier, user name and numbers, export CARRIER_PASSWORD, and start the node with
#
#   offhook serve --sip 0.0.0.0:5060 --public-ip 203.0.113.10 --rtp-ports 20000-20199
trunks:
  carrier:
    address: sip.example.com
    register: true
    options_ping: true
    outbound_auth:
      username: offhook
      password: ${CARRIER_PASSWORD}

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
    trunk_id: carrier
    agent_id: reception
