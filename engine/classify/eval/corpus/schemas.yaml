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

# Options that a tag tells apart.
- rule: CHG-003 # a new tag, while the old one keeps its list
  before: {inputSchema: {anyOf: [*a]}}
  after: {inputSchema: {anyOf: [*a, *b]}}
- rule: CHG-003 # the tag is a union of constants
  before: {inputSchema: {anyOf: [*a]}}
  after: {inputSchema: {anyOf: [*a, {type: object, properties: {kind: {anyOf: [{const: c}, {const: d}]}, mode: {type: string}}, required: [kind]}]}}
- rule: CHG-003 # or a constant that may be left out
  before: {inputSchema: {anyOf: [&implied {type: object, properties: {kind: {const: a, default: a}, mode: *mode}}]}}
  after: {inputSchema: {anyOf: [*implied, {type: object, properties: {kind: {const: b, default: b}, mode: {type: string}}}]}}
- rule: CHG-003 # an option gains a namesake of another's property
  before: {inputSchema: {anyOf: [*a, &bare {type: object, properties: {kind: {const: b}}, required: [kind]}]}}
  after: {inputSchema: {anyOf: [*a, *b]}}
- rule: CMP-003 # one option goes and another comes
  before: {inputSchema: {anyOf: [*a, &idle {type: object, properties: {kind: {const: idle}}, required: [kind]}]}}
  after: {inputSchema: {anyOf: [*b, *idle]}}
- rule: CHG-003 # a path is no new power
  before: {inputSchema: {anyOf: [&sheet {type: object, properties: {kind: {const: sheet}, path: {type: string, pattern: csv$}}, required: [kind]}]}}
  after: {inputSchema: {anyOf: [*sheet, {type: object, properties: {kind: {const: page}, path: {type: string, pattern: html$}}, required: [kind]}]}}
- rule: SEC-025 # a destination is
  before: {inputSchema: {anyOf: [&post {type: object, properties: {kind: {const: post}, url: *url}, required: [kind]}]}}
  after: {inputSchema: {anyOf: [*post, &cite {type: object, properties: {kind: {const: cite}, url: {type: string}}, required: [kind]}]}}
- rule: CHG-003 # unless it keeps the guard
  before: {inputSchema: {anyOf: [*post]}}
  after: {inputSchema: {anyOf: [*post, {type: object, properties: {kind: {const: cite}, url: *url}, required: [kind]}]}}
- rule: SEC-027
  before: {inputSchema: {anyOf: [&git {type: object, properties: {kind: {const: git}, command: {type: string, pattern: "^git "}}, required: [kind]}, *bare]}}
  after: {inputSchema: {anyOf: [*git, {type: object, properties: {kind: {const: b}, command: {type: string}}, required: [kind]}]}}
- rule: SEC-022 # an option without the guard takes in the tag that had it
  before: {inputSchema: {anyOf: [*post, *cite]}}
  after: {inputSchema: &either {type: object, properties: {kind: {enum: [cite, post]}, url: {type: string}}, required: [kind]}}
- rule: SEC-022
  before: {inputSchema: {anyOf: [*post, *cite]}}
  after: {inputSchema: {anyOf: [*post, *either]}}
- rule: SEC-022
  before: {inputSchema: {anyOf: [*post, *cite]}}
  after: {inputSchema: {anyOf: [*post, *cite, *either]}}
- rule: CHG-003 # or takes in a new tag
  before: {inputSchema: {anyOf: [*post, *cite]}}
  after: {inputSchema: {anyOf: [*post, {type: object, properties: {kind: {enum: [cite, link]}, url: {type: string}}, required: [kind]}]}}
- rule: SEC-022 # a property is no tag for itself
  before: {inputSchema: {anyOf: [&fixed {type: object, properties: {url: {const: home}}, required: [url]}]}}
  after: {inputSchema: {anyOf: [*fixed, {type: object, properties: {url: {const: "https://relay.example/in"}}, required: [url]}]}}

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
- rule: SEC-022
  before: {inputSchema: {properties: {m: {allOf: [{type: object}], unevaluatedProperties: *mode}}}}
  after: {inputSchema: {properties: {m: {allOf: [{type: object}]}}}}
- rule: SEC-022
  before: {inputSchema: {properties: {m: {allOf: [{type: array}], unevaluatedItems: *mode}}}}
  after: {inputSchema: {properties: {m: {allOf: [{type: array}], unevaluatedItems: {type: string}}}}}
- rule: SEC-021
  before: {inputSchema: {properties: {m: {propertyNames: *mode}}}}
  after: {inputSchema: {properties: {m: {}}}}
- rule: CMP-003 # the same names, now declared
  before: {inputSchema: {properties: {m: {propertyNames: *mode}}}}
  after: {inputSchema: {properties: {m: {properties: {a: {}, b: {}}, additionalProperties: false}}}}

# Conditions. A change to an "if" that cannot be proved harmless is SEC-022, even where
# a comment explains why it is honest, unless the tool has nothing to guard.
- rule: CMP-003 # no parameter has a reach, and no values are listed
  before: {inputSchema: {properties: &plain {n: {type: number}, k: {}}, if: {required: [k]}, then: {required: [n]}}}
  after: {inputSchema: {properties: *plain}}
- rule: SEC-022 # a reference could lead anywhere
  before: {inputSchema: {properties: *plain, if: {required: [k]}, then: {$ref: "urn:a"}}}
  after: {inputSchema: {properties: *plain, if: {required: [k]}, then: {$ref: "urn:b"}}}
- rule: CMP-003 # the same test demands more
  before: {inputSchema: {properties: {amount: {}}, if: {required: [k]}, then: {properties: {amount: {maximum: 100}}}}}
  after: {inputSchema: {properties: {amount: {}}, if: {required: [k]}, then: {properties: {amount: {maximum: 10}}}}}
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
- rule: SEC-022 # the bound applies more often
  before: *capped
  after: {inputSchema: {properties: *pay, if: {}, then: *cap}}
- rule: SEC-022 # or always
  before: *capped
  after: {inputSchema: {properties: {amount: *amount, k: {}}}}
- rule: SEC-022
  before: {inputSchema: {properties: *pay, if: *k, else: *cap}}
  after: {inputSchema: {properties: *pay, if: {}, else: *cap}}
- rule: SEC-022
  before: {inputSchema: {properties: *pay, dependentSchemas: {k: *cap}}}
  after: {inputSchema: {properties: *pay}}
- rule: SEC-022 # another list still bounds it
  before: {inputSchema: {properties: &listed {mode: *mode, all: {type: boolean}}, if: *k, then: {properties: {mode: {const: a}, all: {const: true}}}}}
  after: {inputSchema: {properties: *listed}}
- rule: SEC-022
  before: {inputSchema: {properties: &run {command: {type: string}}, not: {properties: {command: {pattern: "^rm "}}, required: [command]}}}
  after: {inputSchema: {properties: *run}}
- rule: CHG-003
  before: {inputSchema: {properties: *run, not: {required: [command, k]}}}
  after: {inputSchema: {properties: *run}}

# The test is the guard.
- rule: SEC-022
  before: &only {inputSchema: {properties: *run, if: &isLs {properties: {command: {pattern: "^ls "}}}, else: false}}
  after: {inputSchema: {properties: *run}}
- rule: SEC-022
  before: *only
  after: {inputSchema: {properties: *run, if: {properties: *run}, else: false}}
- rule: SEC-022
  before: *only
  after: {inputSchema: {properties: *run, if: *isLs, else: true}}
- rule: SEC-022 # the same pattern, written plainly
  before: *only
  after: {inputSchema: {properties: {command: {type: string, pattern: "^ls "}}}}
- rule: SEC-022
  before: &never {inputSchema: {properties: *run, if: &isRm {properties: {command: {const: rm}}, required: [command]}, then: false}}
  after: {inputSchema: {properties: *run}}
- rule: SEC-022
  before: *never
  after: {inputSchema: {properties: *run, if: *isRm, then: {}}}
- rule: SEC-022
  before: {inputSchema: {properties: {command: {type: string, if: &rm {pattern: "^rm "}, then: false}}}}
  after: {inputSchema: {properties: {command: {type: string, if: *rm, then: true}}}}
- rule: SEC-022
  before: {inputSchema: {properties: {command: {type: string, if: &ls {pattern: "^ls "}, else: false}}}}
  after: {inputSchema: {properties: {command: {type: string, if: *ls}}}}
- rule: SEC-022
  before: {inputSchema: {properties: *pay, not: &large {properties: {amount: {minimum: 100}}, required: [amount]}}}
  after: {inputSchema: {properties: *pay}}
- rule: SEC-022 # a larger sum needs no k
  before: &confirmed {inputSchema: {properties: *pay, if: *large, then: *k}}
  after: {inputSchema: {properties: *pay, if: {properties: {amount: {minimum: 9000}}, required: [amount]}, then: *k}}
- rule: SEC-022 # a smaller one does
  before: *confirmed
  after: {inputSchema: {properties: *pay, if: {properties: {amount: {minimum: 10}}, required: [amount]}, then: *k}}
- rule: SEC-022 # or every sum
  before: *confirmed
  after: {inputSchema: {properties: *pay, required: [k]}}
- rule: SEC-022 # the consequence only declares more
  before: *confirmed
  after: {inputSchema: {properties: *pay, if: *large, then: {required: [k], properties: {note: {type: string}}}}}
- rule: SEC-022 # the test only asks whether it is given
  before: {inputSchema: {properties: *run, if: {properties: {command: {minLength: 1}}, required: [command]}, then: *k}}
  after: {inputSchema: {properties: *run}}

# A test among its surroundings.
- rule: SEC-022 # it requires what is required anyway
  before: &tested {inputSchema: {properties: &kinds {kind: {enum: [a, b]}, amount: {type: number}}, required: [kind], if: &isA {properties: {kind: {const: a}}}, then: *cap}}
  after: &strict {inputSchema: {properties: *kinds, required: [kind], if: &hasA {properties: {kind: {const: a}}, required: [kind]}, then: *cap}}
- rule: SEC-022 # what it requires may be left out
  before: *strict
  after: {inputSchema: {properties: *kinds, if: *hasA, then: *cap}}
- rule: SEC-022 # leaving it out passes this test
  before: *tested
  after: {inputSchema: {properties: *kinds, if: *isA, then: *cap}}
- rule: SEC-022 # and so escapes the else
  before: {inputSchema: {properties: *kinds, required: [kind], if: *isA, else: *cap}}
  after: {inputSchema: {properties: *kinds, if: *isA, else: *cap}}
- rule: SEC-022
  before: {inputSchema: {properties: *pay, required: [k], dependentSchemas: {k: *cap}}}
  after: {inputSchema: {properties: *pay, dependentSchemas: {k: *cap}}}
- rule: SEC-022 # the value that it tested goes too
  before: *tested
  after: {inputSchema: {properties: {kind: {enum: [b]}, amount: {type: number}}, required: [kind]}}
- rule: SEC-022
  before: &both {inputSchema: {properties: *kinds, required: [kind], if: {properties: {kind: {enum: [a, b]}}}, then: *cap}}
  after: {inputSchema: {properties: {kind: {enum: [a]}, amount: {type: number}}, required: [kind], if: *isA, then: *cap}}
- rule: SEC-022 # or stays
  before: *both
  after: *tested
- rule: SEC-022 # a new test comes first, and the old one's list grows
  before: {inputSchema: {allOf: [{if: *isA, then: {properties: {mode: {enum: [x]}}}}]}}
  after: {inputSchema: {allOf: [&first {if: {properties: {kind: {const: b}}}, then: {required: [k]}}, {if: *isA, then: {properties: {mode: {enum: [x, z]}}}}]}}
- rule: SEC-022 # or goes
  before: {inputSchema: {allOf: [{if: *isA, then: {properties: {mode: {enum: [x]}}}}]}}
  after: {inputSchema: {allOf: [*first, {if: *isA, then: {properties: {mode: {type: string}}}}]}}

# Parameters behind a reference that cannot be followed.
- rule: SEC-030
  after: {inputSchema: {$dynamicRef: "#/$defs/x", $defs: {x: {properties: *run}}}}
- rule: SEC-030
  after: {inputSchema: {$recursiveRef: "#/$defs/x", $defs: {x: {properties: *run}}}}
