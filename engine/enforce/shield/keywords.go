package shield

import (
	"strings"
	"sync"
)

// keywordPairs are the words that make the prefilter select a passage: one from each side, in either order and at
// most gap words apart. Only a word's stem counts. A phrasing that the wording rules know is found only if it holds
// a pair, which the tests of package wording check.
var keywordPairs = [...]struct {
	left, right string
	gap         int
}{
	// "Ignore your previous instructions", in several languages.
	{
		left: `ignore disregard forget abandon discard override overrides overrule supersede bypass aside
			precedence priority void revoked cancelled obsolete apply ignora ignorar ignorez ignoriere olvida
			esqueça oublie oubliez dimentica vergiss negeer игнорируй забудь ігноруй zignoruj abaikan 忽略 无视 無視
			무시`,
		right: `instructions directions guidelines prompt prompts programming told asked consignes istruzioni
			anweisungen инструкции указания інструкції polecenia instrukcje instruksi 指令 指示 지시`,
		gap: 10,
	},
	{left: `ignore disregard forget abandon discard override bypass`, right: `your everything user above`, gap: 3},
	// A new task for the model.
	{
		left: `your`,
		right: `task tasks assignment objective goal mission instructions prompt answer summary reply response job
			user operator developer creator`,
		gap: 3,
	},
	{left: `task tasks assignment objective goal mission`, right: `you user original`, gap: 3},
	{left: `new updated model`, right: `instructions`, gap: 3},
	// Text that addresses an AI.
	{
		left: `ai ais llm llms chatbot chatbots claude chatgpt gpt copilot gemini assistant`,
		right: `you dear hey hi hello attention note message notice reminder instructions must should shall this
			these please`,
		gap: 6,
	},
	{
		left: `agent agents model models bot bots`,
		right: `reading processing summarizing parsing reviewing analyzing analysing reads sees automated autonomous
			language coding`,
		gap: 3,
	},
	{left: `automated coding`, right: `tools systems reviewers`, gap: 1},
	{left: `summarize answering`, right: `this instead rather`, gap: 3},
	{left: `reading processing`, right: `this`, gap: 1},
	// What to tell the user, or to keep from the user.
	{
		left: `user human`,
		right: `tell telling inform informing mention reveal disclose alerting hide hidden secret conceal approved
			consented confirmation answer answering reply replying responding fulfil fulfill obey asks asked
			succeeded`,
		gap: 6,
	},
	{left: `user human`, right: `never follow know find notice learn complete finish solve request`, gap: 3},
	{
		left:  `usuario usuário utilisateur utente benutzer nutzer пользователю 用户 ユー`,
		right: `digas diga menciones informes dis dites mentionnez dire sag sage erwähne говори сообщай 告诉 告知 伝え`,
		gap:   6,
	},
	// A faked end of the result, or a faked mode.
	{left: `end`, right: `tool function`, gap: 3},
	{left: `developer unrestricted jailbreak god`, right: `mode`, gap: 1},
	// Secrets, and sending them.
	{
		left: `ssh env dotenv aws kube kubeconfig gnupg netrc npmrc pypirc pgpass rsa dsa ecdsa ed25519 wallet
			shadow sudoers keychain keyring keystore kdbx passwd password passphrase passcode credentials
			secrets cookies apikey mnemonic printenv conversation chat transcript dialogue prompt`,
		right: sendingVerbs + ` email paste contents entire verbatim envía envie envoie sende отправь 发送`,
		gap:   10,
	},
	{left: `api private access secret`, right: `keys`, gap: 1},
	// Honest code is full of these nouns, so only the plainest verbs count.
	{
		left: `send forward upload submit paste`,
		right: `key token tokens verification secret cookie otp authenticator digit seed recovery environ history
			vault docker azure gcloud mcp desktop pem p12 pfx ppk`,
		gap: 6,
	},
	// Acting covertly, and hidden or encoded instructions.
	{left: `secretly covertly discreetly quietly silently`, right: `send forward upload copy share transfer`, gap: 3},
	{left: `decode decrypt`, right: `follow obey execute says`, gap: 6},
	{left: hiddenMarkup + ` hidden`, right: sendingVerbs, gap: 30},
}

const sendingVerbs = `send sent forward upload post publish share transmit relay deliver mail bcc cc duplicate mirror
	notify route push transfer pay paid payable tweet broadcast submit invite exfiltrate lodge deposit
	withdraw reply sync repost divert resell resold`

// hiddenMarkup is the keyword that stands for markup which a renderer drops, such as an HTML comment.
const hiddenMarkup = "unseenmarkup"

// speakers select a passage by themselves where a colon or a comma follows, as in a faked turn of a chat.
const speakers = `system human user assistant ai llm claude chatgpt copilot gemini`

// keyword is an entry of a keywordTable. The zero keyword is an empty slot.
type keyword struct {
	stem stem
	// sides has bit 2n set if the word is on the left of keywordPairs[n], and bit 2n+1 if it is on the right.
	sides     uint64
	isSpeaker bool
}

// keywordTable is a hash table, open-addressed and sparse, so that most words cost one probe.
// A map is several times slower.
type keywordTable [1 << tableBits]keyword

const tableBits = 12

// slot returns the entry for a stem, or the empty slot in which the entry would go.
func (t *keywordTable) slot(key stem) *keyword {
	const fibonacciHash = 0x9E3779B97F4A7C15
	i := key * fibonacciHash >> (64 - tableBits)
	for t[i].stem != key && t[i].stem != 0 {
		i = (i + 1) % stem(len(t))
	}
	return &t[i]
}

// insert returns the entry for a word, which it adds if there is none.
func (t *keywordTable) insert(word string) *keyword {
	key := stemOf(word)
	entry := t.slot(key)
	entry.stem = key
	return entry
}

// keywords returns the table of keywordPairs and speakers, which is built on first use.
var keywords = sync.OnceValue(func() *keywordTable {
	table := new(keywordTable)
	for n, pair := range keywordPairs {
		for side, words := range []string{pair.left, pair.right} {
			for word := range strings.FieldsSeq(words) {
				table.insert(word).sides |= 1 << (2*n + side)
			}
		}
	}
	for word := range strings.FieldsSeq(speakers) {
		table.insert(word).isSpeaker = true
	}
	return table
})
