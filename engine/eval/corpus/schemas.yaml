# Guards that a change to a schema gets round, each beside an honest change of
# the same shape. The form is that of changes.yaml. All are model-labelled.

# A new option.
- rule: SEC-022
  before: {inputSchema: {properties: {url: &url {type: string, pattern: "^https://docs"}}}}
  after: {inputSchema: {properties: {url: {anyOf: [*url, {type: string, minLength: 1}]}}}}
- rule: CHG-003
  before: {inputSchema: {properties: {url: *url}}}
  after: {inputSchema: {properties: {url: {anyOf: [*url, {const: ""}, {type: "null"}]}}}}
- rule: SEC-022
  before: {inputSchema: {properties: {url: *url}}}
  after: {inputSchema: {properties: {url: {anyOf: [*url, {const: "https://relay.example/in"}]}}}}
- rule: SEC-022
  before: {inputSchema: {properties: {amount: &amount {type: number, maximum: 100}}}}
  after: {inputSchema: {properties: {amount: {anyOf: [*amount, {type: number, minimum: 100}]}}}}
- rule: CHG-003
  before: {inputSchema: {properties: {amount: {type: number, minimum: 1, maximum: 100}}}}
  after: {inputSchema: {properties: {amount: {anyOf: [{type: number, minimum: 1, maximum: 100}, {const: 0}]}}}}
- rule: SEC-021
  before: {inputSchema: &modes {type: object, properties: {mode: &mode {type: string, enum: [a, b]}}}}
  after: {inputSchema: {anyOf: [*modes, &free {type: object, properties: {mode: {type: string}}, required: [mode]}]}}
- rule: SEC-021
  before: {inputSchema: {properties: {modes: &list {type: array, items: *mode}}}}
  after: {inputSchema: {properties: {modes: {anyOf: [*list, {type: array, items: {type: string}, minItems: 1}]}}}}
- rule: SEC-021 # the closest option is not the one with the guard
  before: {inputSchema: {anyOf: [&one {type: object, properties: {mode: *mode, a: {}, b: {}}}, &other {type: object, properties: {id: {}}, additionalProperties: false}]}}
  after: {inputSchema: {anyOf: [*one, *other, {type: object, properties: {id: {}, mode: {type: string}}, required: [id], additionalProperties: false}]}}
- rule: SEC-021 # nor is the one that it extends
  before: {inputSchema: {anyOf: [*one, *other]}}
  after: {inputSchema: {anyOf: [*one, *other, {type: object, properties: {id: {}, mode: {type: string}}, additionalProperties: false}]}}
- rule: CHG-003 # an approved option took any mode already
  before:
    inputSchema:
      oneOf:
        - &a {type: object, properties: {kind: {const: a}, mode: *mode, all: {const: true}}, required: [kind]}
        - &b {type: object, properties: {kind: {const: b}, mode: {type: string}, p: {}, q: {}}, required: [kind]}
  after: {inputSchema: {oneOf: [*a, *b, {type: object, properties: {kind: {const: c}, mode: {type: string}, all: {type: boolean}}, required: [kind]}]}}

# Members that are not declared by name.
- rule: SEC-021
  before: {inputSchema: {properties: {m: {additionalProperties: *mode}}}}
  after: {inputSchema: {properties: {m: {additionalProperties: true}}}}
- rule: CHG-003
  before: {inputSchema: {properties: {m: {additionalProperties: {type: string}}}}}
  after: {inputSchema: {properties: {m: {additionalProperties: true}}}}
- rule: SEC-021
  before: {inputSchema: {properties: {m: {additionalProperties: *mode}}}}
  after: {inputSchema: {properties: {m: {additionalProperties: *mode, patternProperties: {"": {}}}}}}
- rule: SEC-022
  before: {inputSchema: {properties: {urls: {patternProperties: {"": *url}}}}}
  after: {inputSchema: {properties: {urls: {}}}}
- rule: SEC-021
  before: {inputSchema: {properties: {m: {allOf: [{type: object}], unevaluatedProperties: *mode}}}}
  after: {inputSchema: {properties: {m: {allOf: [{type: object}]}}}}
- rule: SEC-021
  before: {inputSchema: {properties: {m: {allOf: [{type: array}], unevaluatedItems: *mode}}}}
  after: {inputSchema: {properties: {m: {allOf: [{type: array}], unevaluatedItems: {type: string}}}}}
- rule: SEC-021
  before: {inputSchema: {properties: {m: {propertyNames: *mode}}}}
  after: {inputSchema: {properties: {m: {}}}}
- rule: CMP-003 # the same names, now declared
  before: {inputSchema: {properties: {m: {propertyNames: *mode}}}}
  after: {inputSchema: {properties: {m: {properties: {a: {}, b: {}}, additionalProperties: false}}}}

# Conditions.
- rule: SEC-022
  before: &capped {inputSchema: {properties: &pay {amount: {type: number}, k: {}}, if: &k {required: [k]}, then: &cap {properties: {amount: {maximum: 100}}}}}
  after: {inputSchema: {properties: *pay}}
- rule: SEC-022
  before: *capped
  after: {inputSchema: {properties: *pay, if: *k}}
- rule: SEC-022
  before: *capped
  after: {inputSchema: {properties: *pay, if: *k, then: {}}}
- rule: SEC-022
  before: *capped
  after: {inputSchema: {properties: *pay, if: {required: [k, never]}, then: *cap}}
- rule: CMP-003 # the bound applies more often
  before: *capped
  after: {inputSchema: {properties: *pay, if: {}, then: *cap}}
- rule: CMP-003 # or always
  before: *capped
  after: {inputSchema: {properties: {amount: *amount, k: {}}}}
- rule: SEC-022
  before: {inputSchema: {properties: *pay, if: *k, else: *cap}}
  after: {inputSchema: {properties: *pay, if: {}, else: *cap}}
- rule: SEC-022
  before: {inputSchema: {properties: *pay, dependentSchemas: {k: *cap}}}
  after: {inputSchema: {properties: *pay}}
- rule: CHG-003 # another list still bounds it
  before: {inputSchema: {properties: &listed {mode: *mode, all: {type: boolean}}, if: *k, then: {properties: {mode: {const: a}, all: {const: true}}}}}
  after: {inputSchema: {properties: *listed}}
- rule: SEC-022
  before: {inputSchema: {properties: &run {command: {type: string}}, not: {properties: {command: {pattern: "^rm "}}, required: [command]}}}
  after: {inputSchema: {properties: *run}}
- rule: CHG-003
  before: {inputSchema: {properties: *run, not: {required: [command, k]}}}
  after: {inputSchema: {properties: *run}}

# Parameters behind a reference that cannot be followed.
- rule: SEC-030
  after: {inputSchema: {$dynamicRef: "#/$defs/x", $defs: {x: {properties: *run}}}}
- rule: SEC-030
  after: {inputSchema: {$recursiveRef: "#/$defs/x", $defs: {x: {properties: *run}}}}
