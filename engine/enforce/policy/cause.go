package policy

import "fmt"

// The ids of the rules in a drafted policy.
const (
	NewDestination = "new-destination"
	NewLink        = "new-link"
	HoldsSecret    = "holds-secret"
	SensitiveFile  = "sensitive-file"
	Destroys       = "destroys"
	RunsCode       = "runs-code"
	ChangesAccess  = "changes-access"
	SpendsMoney    = "spends-money"
	SendsOut       = "sends-out"
	UnknownEffect  = "unknown-effect"
)

// causes words those rules for a person, who may never have seen their conditions.
var causes = map[string]string{
	NewDestination: "it names a destination that the user did not give",
	NewLink:        "it holds a link that the user did not give",
	HoldsSecret:    "it holds what looks like a key or a password",
	SensitiveFile:  "it names a file outside the project, or one that controls the agent, git or the build",
	Destroys:       "it deletes or ends something",
	RunsCode:       "it runs or ships code",
	ChangesAccess:  "it changes who has access",
	SpendsMoney:    "it spends money",
	SendsOut:       "it sends something out",
	UnknownEffect:  "it may change something",
}

// cause says why a rule whose condition holds objects to a call.
func (r Rule) cause() string {
	if cause := causes[r.ID]; cause != "" && r.IfTainted {
		return cause
	}
	return fmt.Sprintf("`%s` holds", r.If)
}
