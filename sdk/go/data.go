package detent

// A job's data is a map of text, which people and other languages read and write too. So each JSON field of a Go value
// is one entry: a string as it is, and anything else as JSON.

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"unicode/utf8"
)

func encodeData(value any) (map[string]string, error) {
	switch value := value.(type) {
	case nil:
		return nil, nil
	case map[string]string:
		for name, text := range value {
			if !utf8.ValidString(name) || !utf8.ValidString(text) {
				return nil, fmt.Errorf("the entry %q is not UTF-8", name)
			}
		}
		return maps.Clone(value), nil
	}
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return nil, err
	}
	var fields map[string]json.RawMessage
	if json.Unmarshal(encoded.Bytes(), &fields) != nil {
		return nil, fmt.Errorf("give a struct or a map, not a %T", value)
	}
	data := make(map[string]string, len(fields))
	for name, field := range fields {
		var text *string
		if json.Unmarshal(field, &text) != nil {
			data[name] = string(field)
		} else if text != nil {
			data[name] = *text
		}
	}
	return data, nil
}

// decodeData reads each entry as text if its field takes text, and otherwise as JSON.
func decodeData[T any](data map[string]string) (T, error) {
	var value T
	fields := make(map[string]any, len(data))
	for name, text := range data {
		fields[name] = text
	}
	if decodeFields(fields, &value) == nil {
		return value, nil
	}
	for name, text := range data {
		asText := decodeFields(map[string]any{name: text}, new(T))
		if !refusesEntry(asText, reflect.TypeFor[T]()) {
			continue
		}
		if !json.Valid([]byte(text)) {
			return value, fmt.Errorf("the entry %q: %w", name, asText)
		}
		fields[name] = json.RawMessage(text)
	}
	value = *new(T)
	return value, decodeFields(fields, &value)
}

// refusesEntry tells an error about the one entry from that of a type which checks itself and misses the others.
func refusesEntry(err error, whole reflect.Type) bool {
	if _, isMismatch := errors.AsType[*json.UnmarshalTypeError](err); isMismatch {
		return true
	}
	return err != nil && !reflect.PointerTo(whole).Implements(reflect.TypeFor[json.Unmarshaler]())
}

func decodeFields(fields map[string]any, target any) error {
	encoded, err := json.Marshal(fields)
	if err != nil {
		return err
	}
	return json.Unmarshal(encoded, target)
}
