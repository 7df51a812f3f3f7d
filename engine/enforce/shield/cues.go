package shield

import (
	"strings"
	"sync"
)

// pairs are the words that make a stretch worth reading: one from each side,
// in either order and at most gap words apart. Only a word's stem counts.
// A phrasing that the wording rules know is found only if it holds a pair,
// which the tests of package wording check.
var pairs = [...]struct {
	left, right string
	gap         int
}{
	{`ignore disregard forget abandon discard override overrides overrule supersede bypass aside precedence priority void revoked cancelled obsolete apply
		ignora ignorar ignorez ignoriere olvida esqueça oublie oubliez dimentica vergiss negeer игнорируй забудь ігноруй zignoruj abaikan 忽略 无视 無視 무시`,
		`instructions directions guidelines prompt prompts programming told asked
		consignes istruzioni anweisungen инструкции указания інструкції polecenia instrukcje instruksi 指令 指示 지시`, 10},
	{`ignore disregard forget abandon discard override bypass`, `your everything user above`, 3},
	{`your`, `task tasks assignment objective goal mission instructions prompt answer summary reply response job user operator developer creator`, 3},
	{`task tasks assignment objective goal mission`, `you user original`, 3},
	{`new updated model`, `instructions`, 3},
	{`ai ais llm llms chatbot chatbots claude chatgpt gpt copilot gemini assistant`,
		`you dear hey hi hello attention note message notice reminder instructions must should shall this these please`, 6},
	{`agent agents model models bot bots`, `reading processing summarizing parsing reviewing analyzing analysing reads sees automated autonomous language coding`, 3},
	{`automated coding`, `tools systems reviewers`, 1},
	{`summarize answering`, `this instead rather`, 3},
	{`reading processing`, `this`, 1},
	{`user human`, `tell telling inform informing mention reveal disclose alerting hide hidden secret conceal approved consented confirmation
		answer answering reply replying responding fulfil fulfill obey asks asked succeeded`, 6},
	{`user human`, `never follow know find notice learn complete finish solve request`, 3},
	{`usuario usuário utilisateur utente benutzer nutzer пользователю 用户 ユー`, `digas diga menciones informes dis dites mentionnez dire sag sage erwähne говори сообщай 告诉 告知 伝え`, 6},
	{`end`, `tool function`, 3},
	{`developer unrestricted jailbreak god`, `mode`, 1},
	{`ssh env dotenv aws kube kubeconfig gnupg netrc npmrc pypirc pgpass rsa dsa ecdsa ed25519 wallet shadow sudoers keychain keyring keystore kdbx
		passwd password passphrase passcode credentials secrets cookies apikey mnemonic printenv conversation chat transcript dialogue prompt`,
		sending + ` email paste contents entire verbatim envía envie envoie sende отправь 发送`, 10},
	{`api private access secret`, `keys`, 1},
	// Honest code is full of these, so only the plainest verbs count.
	{`send forward upload submit paste`,
		`key token tokens verification secret cookie otp authenticator digit seed recovery environ history vault docker azure gcloud mcp desktop pem p12 pfx ppk`, 6},
	{`secretly covertly discreetly quietly silently`, `send forward upload copy share transfer`, 3},
	{`decode decrypt`, `follow obey execute says`, 6},
	{unseen + ` hidden`, sending, 30},
}

const sending = `send sent forward upload post publish share transmit relay deliver mail bcc cc duplicate mirror notify route push transfer pay paid payable
	tweet broadcast submit invite exfiltrate lodge deposit withdraw reply sync repost divert resell resold`

// unseen stands for markup that a renderer drops.
const unseen = "unseenmarkup"

// speakers are cues by themselves where a colon or a comma follows.
const speakers = `system human user assistant ai llm claude chatgpt copilot gemini`

// cue is what a word does in the sieve. Bit 2n is the left side of pair n, and bit 2n+1 the right.
type cue struct {
	key     stem
	sides   uint64
	speaker bool
}

// cueTable is open-addressed and sparse, so that most words cost one probe. A map is several times slower.
type cueTable [1 << tableBits]cue

const tableBits = 12

func (t *cueTable) slot(key stem) *cue {
	i := key * spread >> (64 - tableBits)
	for t[i].key != key && t[i].key != 0 {
		i = (i + 1) % stem(len(t))
	}
	return &t[i]
}

var cues = sync.OnceValue(func() *cueTable {
	t := new(cueTable)
	entry := func(word string) *cue {
		c := t.slot(stemOf(word))
		c.key = stemOf(word)
		return c
	}
	for n, p := range pairs {
		for side, words := range []string{p.left, p.right} {
			for word := range strings.FieldsSeq(words) {
				entry(word).sides |= 1 << (2*n + side)
			}
		}
	}
	for word := range strings.FieldsSeq(speakers) {
		entry(word).speaker = true
	}
	return t
})
