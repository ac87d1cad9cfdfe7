package testutil

import (
	"bytes"
	"fmt"
	"os"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"
)

// LoadSchemas returns the payload schema of each topic in the AsyncAPI document. The schemas are modified to reject
// additional properties, so that every field must be documented.
var LoadSchemas = sync.OnceValues(func() (map[string]*jsonschema.Schema, error) {
	text, err := os.ReadFile(RepositoryPath("docs", "asyncapi.yaml"))
	if err != nil {
		return nil, err
	}
	var document map[string]any
	if err := yaml.Unmarshal(text, &document); err != nil {
		return nil, err
	}
	forbidAdditionalProperties(document)
	compiler := jsonschema.NewCompiler()
	schemas := map[string]*jsonschema.Schema{}
	compiler.DefaultDraft(jsonschema.Draft7)
	if err := compiler.AddResource("asyncapi.json", document); err != nil {
		return nil, err
	}
	channels, _ := document["channels"].(map[string]any)
	for topic := range channels {
		location := fmt.Sprintf("asyncapi.json#/channels/%s/messages/%[1]s/payload", topic)
		if schemas[topic], err = compiler.Compile(location); err != nil {
			return nil, err
		}
	}
	return schemas, nil
})

func forbidAdditionalProperties(node any) {
	object, _ := node.(map[string]any)
	for _, child := range object {
		forbidAdditionalProperties(child)
	}
	if object["type"] == "object" && object["properties"] != nil {
		object["additionalProperties"] = false
	}
}

// ValidatePayload returns an error unless payload conforms to topic's schema in the AsyncAPI document.
func ValidatePayload(topic string, payload []byte) error {
	schemas, err := LoadSchemas()
	if err != nil {
		return err
	}
	if schemas[topic] == nil {
		return fmt.Errorf("the topic %s is not documented", topic)
	}
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(payload))
	if err != nil {
		value = string(payload)
	}
	if err := schemas[topic].Validate(value); err != nil {
		return fmt.Errorf("%s %.300s: %w", topic, payload, err)
	}
	return nil
}
