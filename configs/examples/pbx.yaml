# yaml-language-server: $schema=../../docs/schemas/apply.json
# The node as extension 700 of a PBX; see docs/carriers/pbx.md. Not tried against a live PBX.
# Put in your own address and number, and export PBX_PASSWORD.
trunks:
  pbx:
    address: pbx.example.com:5060
    register: true
    outbound_auth:
      username: "700"
      password: ${PBX_PASSWORD}
    from_user: "700"
    region: US
    allowed_destinations: [2xx]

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
          destination: "200"
          description: Use it for requests like "Can I speak to a person?"
          mode: blind

numbers:
  "+14155550100":
    trunk_id: pbx
    agent_id: reception
