package enforce

import (
	"cmp"
	"crypto/sha256"

	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/enforce/trust"
	"github.com/sentinel/sentinel/engine/evidence/chain"
	"github.com/sentinel/sentinel/engine/project"
)

// Settings is what one version of sentinel.yaml and the lock says about calls. It never changes.
type Settings struct {
	policy     *policy.Policy // nil if there is none
	policyHash chain.Hash     // zero if there is no policy
	lockHash   chain.Hash
	threshold  int // of the trust score
	recordFull bool
}

// NewSettings returns the settings of a project, whose lock has the given hash.
func NewSettings(p *project.Project, lockHash chain.Hash) *Settings {
	s := &Settings{
		policy:     p.Settings.Policy,
		lockHash:   lockHash,
		threshold:  cmp.Or(p.Settings.QuarantineThreshold, trust.DefaultThreshold),
		recordFull: p.Settings.Record == project.RecordFull,
	}
	if s.policy != nil {
		s.policyHash = sha256.Sum256(s.policy.Source.Append(nil))
	}
	return s
}

// RecordFull reports whether the journal keeps all arguments and results, and not only their outlines and hashes.
func (s *Settings) RecordFull() bool { return s.recordFull }
