package harness

import (
	"cmp"
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"conduct/harness/answer"
	"conduct/harness/dialect"
	"conduct/sandbox"
)

// readEvents returns a call of a built-in harness that has printed these lines.
func readEvents(t *testing.T, name string, lines ...string) *output {
	t.Helper()
	catalog, err := Load()
	if err != nil {
		t.Fatal(err)
	}
	def, err := catalog.Get(name)
	if err != nil {
		t.Fatal(err)
	}
	def.Answer = "file" // No answer is looked for.
	o := &output{launch: &launch{Definition: def, call: Call{Timeout: time.Hour}}, stop: func(error) {}}
	for _, line := range lines {
		o.apply(dialect.Get(def.Dialect).Decode([]byte(line)))
	}
	o.cancelLinger()
	return o
}

// Most of these messages are in the pinned CLIs' own text. The others are a vendor's, which a CLI passes on.
func TestMessagesGetTheirClass(t *testing.T) {
	for name, classes := range map[string]map[Failure][]string{
		"copilot": {
			Auth:     {"Saved sign-in could not be read from credential storage."},
			Quota:    {"Sorry, you've exceeded your 5 hour session limits. Please retry after 401 seconds."},
			TooLarge: {"prompt token count of 131835 exceeds the limit of 128000"},
			Other:    {"HTTP 400 The requested model is not supported. (Request ID: AF08:413:8F5AB7)"},
		},
		"opencode": {
			Auth: {"Token refresh failed: 400", "Your session has expired. Please reauthenticate.", "Bad credentials"},
			Quota: {
				"Free usage exceeded, subscribe to Go", "HTTP 401 Insufficient balance.", "Weekly/Monthly Limit Exhausted.",
				"HTTP 403 Key limit exceeded", "HTTP 400 Budget has been exceeded!", "ThrottlingException: Too many tokens",
			},
			Transport: {
				"Cannot connect to API", "SSE read timed out", "Provider response headers timed out after 10000ms", "HTTP 524 <!DOCTYPE html>",
				"HTTP 429 The engine is currently overloaded", "Provider returned error", "Token refresh failed: 503",
			},
			TooLarge: {
				"Session too large to compact", "Request Entity Too Large", "This model's maximum prompt length is 131072",
				"Your request exceeded model token limit: 262144", "The input (9 tokens) is longer than the model's context length (8 tokens)",
			},
		},
		"qwen": {
			Quota:     {"[API Error: 400 Access denied, please make sure your account is in good standing.]"},
			Transport: {"[API Error: Premature close]"},
			TooLarge:  {"Range of input length should be [1, 129024]"},
		},
		// This harness has no patterns of its own, like one that a user adds.
		"agy": {
			Auth:      {"invalid_grant", "The security token included in the request is expired", "Could not load the default credentials."},
			Quota:     {"Weekly limit reached", "5-hour limit reached", "usage_limit_reached", "Rate limit 429", "Over the limit. Try again in 2h"},
			Transport: {"context deadline exceeded", "dial tcp: i/o timeout", "An error occurred while processing your request."},
			Other:     {"EACCES: permission denied, open '/home/me/billing/a.txt'", "syntax error on line 500", "needs version 1.402.0"},
		},
		"codex": {
			Transport: {
				"Selected model is at capacity. Please try a different model.",
				"Policy-restricted capacity is unavailable. Please try again later.",
				"We’re currently experiencing high demand, which may cause temporary errors.",
			},
			Quota: {
				"Your workspace is out of credits. Ask your workspace owner to refill in order to continue.",
				"You hit your spend cap set in your workspace. Increase your spend cap to continue.",
				"To use Codex with your ChatGPT plan, upgrade to Plus: https://chatgpt.com/explore/plus.",
				"unexpected status 403 Forbidden: You have reached your usage limit for this model",
				"Rate limit reached on tokens per min (TPM): Limit 30000, Used 413, Requested 29,401.",
			},
			TooLarge: {"Codex ran out of room in the model's context window. Start a new thread or clear earlier history before retrying."},
			Auth: {
				"Your access token could not be refreshed. Please log out and sign in again.", "status 403 Forbidden",
				"unexpected status 403 Forbidden, url: https://example.com/v1/responses, cf-ray: 9d31-FRA",
			},
			Other: {
				"unexpected status 400 Bad Request: Unknown model. See https://example.com/docs/rate-limits",
				"unexpected status 403 Forbidden: Country, region, or territory not supported, url: https://example.com/v1/responses",
				"unexpected status 403 Forbidden: Project `p` does not have access to model `m`",
			},
		},
		"claude": {
			Auth: {
				"Failed to authenticate: OAuth session expired and could not be refreshed", "OAuth token revoked · Please run /login",
				"Login expired · Please run /login", "OAuth refresh token is no longer valid; run /login to re-authenticate",
				"This organization has been disabled.", "Your organization has disabled API key authentication",
				"Your account is on hold and can't use Claude Code", "AWS credentials expired or invalid",
			},
			Quota: {
				"You're out of extra usage · resets 3pm", "You're out of usage credits", "Your usage allocation has been disabled by your admin",
				"Your seat type doesn't include extra usage", "You've hit your monthly spend limit", "You've reached your Fable limit for this week.",
			},
			Transport: {
				"API Error: Server is temporarily limiting requests (not your usage limit) · Rate limited",
				"API Error: Stream idle timeout - partial response received", "Opus is experiencing high load, please use /model to switch to Sonnet",
				"Failed to refresh OAuth token: another Claude Code process is refreshing it or exited mid-refresh. If it persists, sign in again",
				"API Error: Your computer went to sleep mid-response.", "API returned an empty or malformed response (HTTP 200)",
			},
			TooLarge: {"Error during compaction: Conversation too long", "Claude's response exceeded the 32000 output token maximum."},
			Other:    {"Please run /login · API Error: 403 Request not allowed", "Failed to authenticate. API Error: 403 No access to the model"},
		},
		"gemini": {
			Transport: {
				"[API Error: No capacity available for model m on the server] To increase your limits, request a quota increase",
				"Model stream ended without a finish reason.", "The model returned reasoning thoughts but no final response text.",
			},
			Quota:    {"[API Error: You have exhausted your daily quota on this model.]", "Your project has exceeded its monthly spending cap."},
			TooLarge: {"Model response was truncated because it exceeded the token limit."},
			Auth:     {`{"code":403,"message":"Your API key was reported as leaked."}`, "API key expired. Please renew the API key."},
			Other:    {"The model response was blocked due to safety settings.", `{"code":403,"message":"Permission denied on resource model m"}`},
		},
	} {
		o := readEvents(t, name)
		for want, messages := range classes {
			for _, message := range messages {
				if got := o.classifyReported(message); got != want {
					t.Errorf("%s: %q is %s, want %s", name, message, got, want)
				}
			}
		}
	}
}

func TestATypedEventDecidesUnlessTheHarnessKnowsBetter(t *testing.T) {
	for _, c := range []struct {
		kind    string
		status  int
		message string
		want    Failure
	}{
		{"billing_error", 400, "", Quota},
		{"authentication_failed", 401, "", Auth},
		{"server_error", 500, "The billing service is slow", Transport},
		{"invalid_request", 400, "Prompt is too long", TooLarge},
		{"authentication_failed", 403, "API Error: 403 Not here", Other},
		{"rate_limit", 429, "Server is temporarily limiting requests (not your usage limit)", Transport},
	} {
		message, _ := json.Marshal(cmp.Or(c.message, "Words that no pattern knows"))
		o := readEvents(t, "claude",
			`{"type": "system", "subtype": "api_retry", "error_status": 529, "error": "overloaded"}`,
			fmt.Sprintf(`{"type": "assistant", "message": {"model": "<synthetic>"}, "error": %q, "api_error_status": %d}`, c.kind, c.status),
			fmt.Sprintf(`{"type": "result", "is_error": true, "result": %s}`, message))
		if got := o.classifyReported(o.events.failure); got != c.want || o.events.reported.Worked {
			t.Errorf("%+v: got %s, and worked is %v", c, got, o.events.reported.Worked)
		}
	}
}

func TestOpencodesTypeOfErrorDecides(t *testing.T) {
	for name, want := range map[string]Failure{"ProviderAuthError": Auth, "ContextOverflowError": TooLarge, "UnknownError": Other} {
		o := readEvents(t, "opencode", fmt.Sprintf(`{"type": "error", "error": {"name": %q, "data": {"message": "Unknown words"}}}`, name))
		if got := o.classifyReported(o.events.failure); got != want {
			t.Errorf("%s is %s, want %s", name, got, want)
		}
	}
}

func TestARetryThatWouldSleepPastTheLimitEndsTheCall(t *testing.T) {
	for delay, wantStop := range map[time.Duration]bool{5 * time.Minute: false, 3 * time.Hour: true} {
		const retry = `{"type": "system", "subtype": "api_retry", "error_status": 429, "error": "rate_limit", "retry_delay_ms": %d}`
		o := readEvents(t, "claude", fmt.Sprintf(retry, delay.Milliseconds()))
		if (o.stopReason != nil) != wantStop || time.Until(o.events.reported.ResetsAt).Round(time.Minute) != delay {
			t.Errorf("after a delay of %v: stopped by %v, resets at %v", delay, o.stopReason, o.events.reported.ResetsAt)
		}
	}
}

func TestSilenceAfterARetryMayHaveBeenBilled(t *testing.T) {
	o := readEvents(t, "claude", `{"type": "system", "subtype": "api_retry", "error_status": 429, "error": "rate_limit"}`)
	o.withKeys = true
	o.reader = answer.SchemaFor[struct{ Note string }]().NewReader("", 100)
	if r := o.result(sandbox.Exit{}, errTimeout); r.Failure != Quota || !r.Worked {
		t.Errorf("got %+v", r)
	}
}
