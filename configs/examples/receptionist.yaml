# yaml-language-server: $schema=../../docs/schemas/apply.json
# A receptionist that looks up a booking, remembers its callers and hands off to a billing agent.
# BOOKINGS_URL is your server. It answers GET /booking?phone=… with JSON such as
#   {"result": "Your bike service is booked for Friday at ten.", "reference": "B17"}
providers:
  local:
    type: local

agents:
  receptionist:
    name: Receptionist
    config:
      greeting: Hello, this is Riverside Bikes. How can I help?
      prompt: You are the receptionist at Riverside Bikes, on the phone. Answer in one short sentence.
      stt: {provider: local}
      llm: {provider: local}
      tts: {provider: local}
      conversation: {context: summary}
      builtin_tools: [end_call, remember]
      tools:
        - name: find_booking
          # The small local model picks a tool or a handoff by the examples that its description quotes.
          description: >-
            Look up the caller's booking. Use it for questions like "When is my booking?",
            "What time is my appointment?" or "Can you check my reservation?"
          method: GET
          url: ${BOOKINGS_URL}/booking
          query: [{name: phone, value: "{{system.from_number}}"}]
          response_userdata: {reference: last_booking}
          filler: Let me look.
      handoffs:
        - name: billing
          agent_id: billing
          description: >-
            Pass the call to billing. Use it for requests like "I have a question about my bill.",
            "My invoice is wrong." or "I want a refund."

  billing:
    name: Billing
    config:
      prompt: You work in billing at Riverside Bikes, on the phone. Ask for the invoice number. Answer in one short sentence.
      stt: {provider: local}
      llm: {provider: local}
      tts: {provider: local}

trunks:
  front-desk:
    allowed_addresses: [127.0.0.0/8, "::1"]
    region: US

numbers:
  "+14155550110":
    trunk_id: front-desk
    agent_id: receptionist
