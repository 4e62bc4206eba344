# yaml-language-server: $schema=../../docs/schemas/apply.json
# What `offhook demo` sets up. OFFHOOK_URL is the node's own address, where the demo serves the tool.
providers:
  local:
    type: local

agents:
  starter:
    name: Bike shop receptionist
    config:
      greeting: Hello, this is {{shop}}. How can I help?
      prompt: >-
        You are the receptionist at {{shop}}, a bicycle shop, on the phone.
        Answer in one short sentence.
      default_variables:
        shop: Riverside Bikes
      stt: {provider: local}
      llm: {provider: local}
      tts: {provider: local}
      conversation: {context: summary}
      builtin_tools: [end_call, remember]
      tools:
        - name: get_opening_hours
          # The small local model picks a tool by the examples that its description quotes.
          description: >-
            Look up the opening hours. Use it for questions like "When are you open?",
            "Do you close early on Sunday?" or "What are your hours today?"
          method: GET
          url: ${OFFHOOK_URL}/demo/hours

trunks:
  loopback:
    allowed_addresses: [127.0.0.0/8, "::1"]
    region: US
    named_callers: true

numbers:
  "+14155550100":
    trunk_id: loopback
    agent_id: starter
