# yaml-language-server: $schema=../../docs/schemas/test.json
# Once receptionist.yaml is applied: offhook test configs/examples/receptionist.test.yaml
# Remove tool_stubs to reach your own server.
calls:
  - name: Finds a booking
    to: "+14155550110"
    timeout_seconds: 180
    tool_stubs:
      find_booking:
        json: {result: Your bike service is booked for Friday at ten., reference: B17}
    greeting: {says: [Riverside Bikes]}
    steps:
      - say: When is my booking?
        expect:
          says: [Friday]
          tools: [{name: find_booking, failed: false}]
    expect:
      userdata: {last_booking: B17}

  - name: Is remembered and reaches billing
    to: "+14155550110"
    timeout_seconds: 180
    steps:
      - say: I have a question about my invoice.
        expect:
          tools: [{name: handoff_to_billing}]
    expect:
      earlier_calls: 1
      userdata: {last_booking: B17}
