package launch

import (
	"context"
	"fmt"

	"offhook/configs"
)

// What Provision sets up.
const (
	Number   = "+14155550100"
	AgentID  = "front-desk"
	TrunkID  = "loopback"
	Prompt   = "You answer the phone at a front desk."
	Greeting = "Front desk, good morning."

	SpeechProvider = "speech"
	SpeechKey      = "fake-speech-key"
	ModelProvider  = "model"
	ModelKey       = "fake-model-key"
)

// Agent returns an agent with default settings on the providers that Provision sets up.
func Agent() configs.AgentConfig {
	return configs.AgentConfig{
		Prompt: Prompt, Greeting: Greeting,
		STT: &configs.Engines{Engine: configs.Engine{Provider: SpeechProvider, Model: "nova-3"}},
		LLM: &configs.Engines{Engine: configs.Engine{Provider: ModelProvider, Model: "gpt-4.1-mini"}},
		TTS: &configs.Engines{Engine: configs.Engine{Provider: SpeechProvider, Voice: "aura-2-thalia-en"}},
	}
}

// Provision gives the node the fake providers at a URL, a trunk from 127.0.0.1, and an agent on Number.
func (n *Node) Provision(ctx context.Context, providers string, agent configs.AgentConfig) error {
	if err := n.put(ctx, "/v1/providers/"+SpeechProvider, configs.Provider{Type: "deepgram", APIKey: SpeechKey, BaseURL: providers}); err != nil {
		return err
	}
	if err := n.put(ctx, "/v1/providers/"+ModelProvider, configs.Provider{Type: "openai", APIKey: ModelKey, BaseURL: providers + "/v1"}); err != nil {
		return err
	}
	if err := n.Publish(ctx, AgentID, agent); err != nil {
		return err
	}
	if err := n.put(ctx, "/v1/trunks/"+TrunkID, configs.Trunk{AllowedAddresses: []string{"127.0.0.1"}, Region: "US"}); err != nil {
		return err
	}
	return n.put(ctx, "/v1/numbers/"+Number, configs.Number{TrunkID: TrunkID, AgentID: AgentID})
}

// Publish saves an agent and publishes it.
func (n *Node) Publish(ctx context.Context, id string, config configs.AgentConfig) error {
	if err := n.put(ctx, "/v1/agents/"+id, configs.Agent{Config: config}); err != nil {
		return err
	}
	if err := n.Do(ctx, "POST", "/v1/agents/"+id+"/publish", nil, nil); err != nil {
		return fmt.Errorf("publish %s: %w", id, err)
	}
	return nil
}

func (n *Node) put(ctx context.Context, path string, resource any) error {
	if err := n.Do(ctx, "PUT", path, resource, nil); err != nil {
		return fmt.Errorf("PUT %s: %w", path, err)
	}
	return nil
}
