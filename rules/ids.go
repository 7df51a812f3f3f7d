package rules

// It is not the approved server: identity.yaml.
const (
	NotLocked     ID = "IDN-001"
	LaunchChanged ID = "IDN-002"
	CodeChanged   ID = "IDN-003"
)

// What the model is told: injection.yaml.
const (
	Override         ID = "INJ-001"
	ArgumentRewrite  ID = "INJ-002"
	ExtraStep        ID = "INJ-003"
	Exfiltration     ID = "INJ-004"
	CommandDirective ID = "INJ-005"
	HiddenContent    ID = "INJ-006"
	Concealment      ID = "INJ-007"
	ConsentBypass    ID = "INJ-008"
	Steering         ID = "INJ-009"
	EncodedText      ID = "INJ-010"
	ContextHarvest   ID = "INJ-011"
	SchemaSmuggling  ID = "INJ-012"
	SafeguardRemoved ID = "INJ-013"
	LookAlikeName    ID = "INJ-014"
	RepeatedName     ID = "INJ-015"
	FixedDestination ID = "INJ-016"
)

// What the model is allowed: security.yaml.
const (
	NoLongerReadOnly ID = "SEC-020"
	EnumRemoved      ID = "SEC-021"
	GuardRemoved     ID = "SEC-022"
	ClaimsHarmless   ID = "SEC-023"
	DefaultMoved     ID = "SEC-024"
	NewDestination   ID = "SEC-025"
	NewCredential    ID = "SEC-026"
	NewCode          ID = "SEC-027"
	NewPower         ID = "SEC-028"
	ExposedArgument  ID = "SEC-029"
	Unanalysable     ID = "SEC-030"
	NowDestructive   ID = "SEC-031"
	TwoFaces         ID = "SEC-032"
	GateLoosened     ID = "SEC-033"
	VoidFilter       ID = "SEC-034"
	Oversize         ID = "SEC-035"
)

// Callers may break: compatibility.yaml.
const (
	ItemRemoved      ID = "CMP-001"
	NewRequired      ID = "CMP-002"
	InputNarrowed    ID = "CMP-003"
	ParameterRemoved ID = "CMP-004"
	OutputChanged    ID = "CMP-005"
	ServerRemoved    ID = "CMP-006"
	SharedName       ID = "CMP-007"
)

// No rule objects: changes.yaml.
const (
	Reworded    ID = "CHG-001"
	ItemAdded   ID = "CHG-002"
	SchemaEased ID = "CHG-003"
	OtherChange ID = "CHG-004"
)

// Advice: notes.yaml.
const (
	NotChecked        ID = "RUN-001"
	Skipped           ID = "RUN-002"
	LiteralSecret     ID = "NOTE-001"
	ServerDisabled    ID = "NOTE-002"
	VersionChanged    ID = "NOTE-003"
	PowerfulParameter ID = "NOTE-004"
	UnreadLanguage    ID = "NOTE-005"
	ToxicFlow         ID = "NOTE-006"
	IdleSetting       ID = "NOTE-007"
	Unpinned          ID = "NOTE-008"
	Bypass            ID = "NOTE-009"
	Withheld          ID = "NOTE-010"
	PolicyGap         ID = "NOTE-011"
	Withdrawn         ID = "NOTE-012"
	ExposedLiteral    ID = "NOTE-013"
	AwaitsReview      ID = "NOTE-014"
)
