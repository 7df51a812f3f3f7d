//go:build interop && linux

package agents

import (
	"crypto/rand"
	"fmt"
	"strings"
)

// api is a vendor's protocol for a model. An answer is a list of server-sent events.
type api struct {
	path     string                           // how the path of a request for an answer ends
	say      func(text string) []object       // an answer that ends the turn
	call     func(id string, c call) []object // an answer that calls a tool
	resultID func(part object) string         // if part of a request is a tool's result, the ID of its call
}

// toolName spells a tool's name as a client does. The format takes the server and the tool.
func toolName(format string, c call) string {
	if c.server == "" {
		return c.tool
	}
	return fmt.Sprintf(format, c.server, c.tool)
}

func stringAt(o object, key string) string {
	text, _ := o[key].(string)
	return text
}

// messagesAPI is Anthropic's.
func messagesAPI(nameFormat string) api {
	answer := func(block, delta object, stop string) []object {
		return []object{
			{"type": "message_start", "message": object{
				"id": "msg_" + rand.Text(), "type": "message", "role": "assistant", "model": "scripted",
				"content": []object{}, "usage": object{"input_tokens": 10, "output_tokens": 1},
			}},
			{"type": "content_block_start", "index": 0, "content_block": block},
			{"type": "content_block_delta", "index": 0, "delta": delta},
			{"type": "content_block_stop", "index": 0},
			{"type": "message_delta", "delta": object{"stop_reason": stop}, "usage": object{"output_tokens": 5}},
			{"type": "message_stop"},
		}
	}
	return api{
		path: "/v1/messages",
		say: func(text string) []object {
			return answer(object{"type": "text", "text": ""}, object{"type": "text_delta", "text": text}, "end_turn")
		},
		call: func(id string, c call) []object {
			block := object{"type": "tool_use", "id": id, "name": toolName(nameFormat, c), "input": object{}}
			return answer(block, object{"type": "input_json_delta", "partial_json": toJSON(c.arguments)}, "tool_use")
		},
		resultID: func(part object) string { return stringAt(part, "tool_use_id") },
	}
}

// responsesAPI is OpenAI's.
func responsesAPI() api {
	answer := func(item object) []object {
		id := rand.Text()
		usage := object{"input_tokens": 10, "output_tokens": 5, "total_tokens": 15}
		return []object{
			{"type": "response.created", "response": object{"id": id}},
			{"type": "response.output_item.done", "item": item},
			{"type": "response.completed", "response": object{"id": id, "usage": usage}},
		}
	}
	return api{
		path: "/v1/responses",
		say: func(text string) []object {
			content := []object{{"type": "output_text", "text": text}}
			return answer(object{"type": "message", "role": "assistant", "id": rand.Text(), "content": content})
		},
		call: func(id string, c call) []object {
			if c.tool == "tool_search" {
				return answer(object{"type": "tool_search_call", "call_id": id, "execution": "client", "arguments": c.arguments})
			}
			return answer(object{
				"type": "function_call", "call_id": id,
				"namespace": "mcp__" + c.server, "name": c.tool, "arguments": toJSON(c.arguments),
			})
		},
		resultID: func(part object) string {
			if !strings.HasSuffix(stringAt(part, "type"), "_output") {
				return ""
			}
			return stringAt(part, "call_id")
		},
	}
}

// geminiAPI is Google's.
func geminiAPI() api {
	answer := func(part object) []object {
		return []object{{
			"candidates":    []object{{"content": object{"role": "model", "parts": []object{part}}, "finishReason": "STOP"}},
			"usageMetadata": object{"promptTokenCount": 10, "candidatesTokenCount": 5, "totalTokenCount": 15},
		}}
	}
	return api{
		path: ":streamGenerateContent",
		say:  func(text string) []object { return answer(object{"text": text}) },
		call: func(id string, c call) []object {
			return answer(object{"functionCall": object{"id": id, "name": toolName("mcp_%s_%s", c), "args": c.arguments}})
		},
		resultID: func(part object) string {
			response, _ := part["functionResponse"].(object)
			return stringAt(response, "id")
		},
	}
}
