package report

// A Code is the stable name of a kind of finding.
type Code string

// Faults of the server, which fail a check.
const (
	SessionUnknown      Code = "session-unknown"
	SessionStranded     Code = "session-stranded"
	SessionSilence      Code = "session-silence"
	StateNotShared      Code = "state-not-shared"
	StateLost           Code = "state-lost"
	QuestionPinned      Code = "question-pinned"
	AnswerRefused       Code = "answer-refused"
	EndlessQuestions    Code = "endless-questions"
	AlteredAccepted     Code = "altered-state-accepted"
	AnswerActsTwice     Code = "answer-acts-twice"
	ListOrder           Code = "list-order"
	ListKeyOrder        Code = "list-key-order"
	ListText            Code = "list-text"
	ListItems           Code = "list-items"
	HintsMissing        Code = "hints-missing"
	HintsInvalid        Code = "hints-invalid"
	DropsRequestHeader  Code = "proxy-drops-request-header"
	DropsResponseHeader Code = "proxy-drops-response-header"
	Buffers             Code = "proxy-buffers"
)

// Obstacles, which leave a check inconclusive.
const (
	WrongCall      Code = "wrong-call"
	StartFailed    Code = "start-failed"
	Unreachable    Code = "unreachable"
	Unauthorized   Code = "unauthorized"
	Redirect       Code = "redirect"
	NotMCP         Code = "not-mcp"
	Timeout        Code = "timeout"
	Busy           Code = "busy"
	TooLarge       Code = "too-large"
	ScenarioFailed Code = "scenario-failed"
	NotRepeatable  Code = "not-repeatable"
)

// A Kind is what is known of a code. An obstacle has no experiment.
type Kind struct{ Experiment, Cause, Fix string }

// Kinds describes every code.
var Kinds = map[Code]Kind{
	SessionUnknown: {"01",
		"The session lives in the memory of the process that made it.",
		"Keep state in a shared store under a handle that tools take as an argument, and stop issuing session ids. Until then, route by session."},
	SessionStranded: {"01",
		"The session lives in one process, and the others refuse it with something other than 404, so a client does not know to start again.",
		"Answer an unknown session id with 404. Then move state to a shared store under a handle."},
	SessionSilence: {"01",
		"The session lives in one process, and the others never answer it, so a client hangs.",
		"Answer an unknown session id with 404. Then move state to a shared store under a handle."},
	StateNotShared: {"01",
		"What a tool made is kept in one instance's memory, or in a file or cache that only it sees.",
		"Keep it in a store that every instance reads and writes on each call."},
	StateLost: {"02",
		"What a tool made is kept in memory, or is written only some time after the reply.",
		"Write it to a durable store before replying."},
	QuestionPinned: {"03",
		"The handler waits for the answer in the process that asked, and no other can take its place.",
		"Ask in two rounds: return the question with a signed requestState, and act when the call comes again."},
	AnswerRefused: {"03",
		"Each process signs requestState with a key of its own, or keeps open questions, or what they are about, in memory.",
		"Give all instances one lasting key, and put what round 2 needs into requestState or a shared store."},
	EndlessQuestions: {"03",
		"The process that gets an answer cannot use the asker's requestState, so it asks again, and so does the next.",
		"Give all instances one lasting key, and put what round 2 needs into requestState or a shared store."},
	AlteredAccepted: {"03",
		"requestState is not signed, or the signature is not checked or does not cover all of it. The specification tolerates that only if tampering can cause nothing worse than a failed request.",
		"Sign all of it with an HMAC, or encrypt it with an AEAD, and refuse it unless it verifies."},
	AnswerActsTwice: {"03",
		"A signature does not make a requestState single-use, and no shared record says that the action was done.",
		"Record the outcome in the store in the same atomic step as the action, and return it to a repeat."},
	ListOrder: {"04",
		"The list is built from a hash map, or sorted by a key that has ties.",
		"Sort it by name."},
	ListKeyOrder: {"04",
		"An item's JSON is written from a hash map.",
		"Write objects with sorted keys, or from a type whose fields have an order."},
	ListText: {"04",
		"An item holds something that varies: a time, a count, a host's name, an array built from a set.",
		"Keep what varies out of lists; return it from a tool."},
	ListItems: {"04",
		"Instances run different versions or settings, or items come and go while the server runs.",
		"Register the same items on every instance, before it takes requests."},
	HintsMissing: {"04",
		"The server or its SDK does not send the cache hints that 2026-07-28 requires.",
		"Put ttlMs and cacheScope on every page of every list. A ttlMs of 0 is valid."},
	HintsInvalid: {"04",
		"A cache hint has a value that the specification does not allow.",
		`Send ttlMs as a whole number of 0 or more, and one cacheScope, "public" or "private", on all pages.`},
	DropsRequestHeader: {"01",
		"The proxy passes on only the request headers that it knows, or clears this one.",
		"Forward MCP-Protocol-Version, Last-Event-ID and every header that begins with Mcp-."},
	DropsResponseHeader: {"01",
		"The proxy passes on only the response headers that it knows, or hides this one.",
		"Return every header that begins with Mcp- to the client."},
	Buffers: {"01",
		"The proxy collects a response before it sends any of it.",
		"Turn buffering and compression off for text/event-stream. In nginx: proxy_buffering off."},

	WrongCall:      {"", "The flags or the scenario cannot be used as they are.", "Mend that; see mcpcheck -h."},
	StartFailed:    {"", "The command failed, or does not listen on the port that it is given.", "Run it by hand with PORT set. It must serve HTTP on $PORT or {port}, twice at once."},
	Unreachable:    {"", "Nothing listens there, or the server or a proxy on the way has failed.", "Check the URL, and the server's own output."},
	Unauthorized:   {"", "The server wants a token, or refuses this Host.", "Pass --header 'Authorization: Bearer …', or the header that it asks for."},
	Redirect:       {"", "mcpcheck talks only to the URLs that it is given.", "Give the final URL or --path; a trailing slash is often the difference."},
	NotMCP:         {"", "The path is wrong, or the server does not speak Streamable HTTP.", "Give the MCP endpoint in the URL, or with --path."},
	Timeout:        {"", "The server hangs, or is slower than --timeout.", "Look at the server's output, or raise --timeout."},
	Busy:           {"", "The server limits its rate, or is not ready.", "Raise the limit for this run, or try again."},
	TooLarge:       {"", "A reply or a list is beyond what mcpcheck reads: 16 MiB, and 200 pages.", "Check that the list's cursors come to an end."},
	ScenarioFailed: {"", "The step fails with nothing disturbed, so a failure elsewhere would prove nothing.", "Mend the step's tool name, arguments, expect or answer."},
	NotRepeatable:  {"", "The scenario gives different results from run to run, or uses something up.", `Make each run create what it needs, with "${unique}" in names that you choose, and expect only what is always so.`},
}
