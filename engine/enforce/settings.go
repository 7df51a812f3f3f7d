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
	root       string // of the project
	threshold  int    // of the trust score
	recordFull bool
}

// NewSettings returns the settings of a project, given the policy in force and the hash of its lock.
func NewSettings(p *project.Project, inForce *policy.Policy, lockHash chain.Hash) *Settings {
	s := &Settings{
		policy:     inForce,
		root:       p.Root,
		lockHash:   lockHash,
		threshold:  cmp.Or(p.Settings.QuarantineThreshold, trust.DefaultThreshold),
		recordFull: p.Settings.Record == project.RecordFull,
	}
	if s.policy != nil {
		text := s.policy.Source.Append(nil)
		if s.policy.Default != nil { // the rest of the policy follows from the lock
			text = append(text, lockHash[:]...)
		}
		s.policyHash = sha256.Sum256(text)
	}
	return s
}

// RecordFull reports whether the journal keeps all arguments and results, and not only their outlines and hashes.
func (s *Settings) RecordFull() bool { return s.recordFull }
