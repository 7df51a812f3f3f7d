servers:
  calc: {command: fakeserver, args: [calc.json]}
