# yaml-language-server: $schema=../../docs/schemas/apply.json
# Moves the demo's agent to Deepgram and OpenAI. While `offhook demo` runs:
#
#   export DEEPGRAM_API_KEY=... OPENAI_API_KEY=...
#   offhook apply configs/examples/hosted.yaml
#
# The next call uses them. The demo serves the tool; change its url if you changed --http.
providers:
  deepgram:
    type: deepgram
    api_key: ${DEEPGRAM_API_KEY}
  openai:
    type: openai
    api_key: ${OPENAI_API_KEY}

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
      stt: {provider: deepgram, model: nova-3}
      llm: {provider: openai, model: gpt-5.4-mini}
      tts: {provider: deepgram, voice: aura-2-thalia-en}
      conversation: {context: summary}
      builtin_tools: [end_call, remember]
      tools:
        - name: get_opening_hours
          description: >-
            Look up the opening hours. Use it for questions like "When are you open?",
            "Do you close early on Sunday?" or "What are your hours today?"
          method: GET
          url: http://127.0.0.1:8080/demo/hours
