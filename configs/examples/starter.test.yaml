# yaml-language-server: $schema=../../docs/schemas/test.json
# With `offhook demo` running: offhook test configs/examples/starter.test.yaml
calls:
  - name: A new caller asks for the hours
    to: "+14155550100"
    timeout_seconds: 180 # the local models share the CPU
    greeting:
      says: [Riverside Bikes]
    steps:
      - say: What are your opening hours today?
        expect:
          tools: [{name: get_opening_hours, failed: false}]
      - say: Please remember that I live in London.
        expect:
          tools: [{name: remember, failed: false}]
    expect:
      earlier_calls: 0
      end_reason: user_hangup

  - name: They ring again and say goodbye
    to: "+14155550100"
    timeout_seconds: 180
    variables: {shop: Hilltop Cycles}
    greeting:
      says: [Hilltop Cycles]
    steps:
      - say: That is all I needed, thank you, goodbye.
    expect:
      earlier_calls: 1
      end_reason: agent_hangup
