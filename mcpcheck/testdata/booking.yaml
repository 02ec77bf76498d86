steps:
  - call: hold
    with: {date: 2027-03-01, room: 101}
    save: {hold: holdId}
  - call: weather
  - call: show
    with: {holdId: "${hold}"}
    expect: {date: 2027-03-01, room: 101}
  - call: book
    with:
      holdId: ${hold}
    answer: {sure: true}
    expect: {text: booked}
    once: /"bookingId":"(\w+)"/
