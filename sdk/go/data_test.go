package detent

import (
	"maps"
	"math/rand"
	"reflect"
	"strings"
	"testing"
	"testing/quick"
	"time"
)

func TestDataSurvivesTheRoundTrip(t *testing.T) {
	type data struct {
		Text    string
		Number  int64
		Large   uint64
		Flag    bool
		Maybe   *string
		Quoted  int `json:",string"`
		List    []string
		Bytes   []byte
		Nested  struct{ Ratio float64 }
		Numbers map[string]int
	}
	survives := func(given data, looksLikeJSON uint8) bool {
		if texts := []string{"42", "null", `"quoted"`, "true", "", "<a&b>"}; looksLikeJSON%2 == 0 {
			given.Text = texts[int(looksLikeJSON/2)%len(texts)]
		}
		encoded, err := encodeData(given)
		if err != nil || encoded["Text"] != given.Text {
			return false
		}
		decoded, err := decodeData[data](encoded)
		return err == nil && reflect.DeepEqual(decoded, given)
	}
	if err := quick.Check(survives, &quick.Config{Rand: rand.New(rand.NewSource(1)), MaxCount: 300}); err != nil {
		t.Error(err)
	}
}

func TestDataIsWhatOtherLanguagesReadAndWrite(t *testing.T) {
	type data struct {
		ID   int       `json:"id"`
		Zip  string    `json:"zip"`
		Due  time.Time `json:"due"`
		Tags []string  `json:"tags"`
	}
	value := data{7, "01234", time.Date(2030, 3, 1, 9, 0, 0, 0, time.UTC), []string{"<a>"}}
	entries := map[string]string{"id": "7", "zip": "01234", "due": "2030-03-01T09:00:00Z", "tags": `["<a>"]`}
	if got, err := encodeData(value); err != nil || !maps.Equal(got, entries) {
		t.Errorf("got %v, %v", got, err)
	}
	entries["id"], entries["unknown"] = " 7\n", "{"
	if got, err := decodeData[data](entries); err != nil || !reflect.DeepEqual(got, value) {
		t.Errorf("got %v, %v", got, err)
	}
	for _, name := range []string{"id", "due", "tags"} {
		if _, err := decodeData[data](map[string]string{name: "soon"}); err == nil || !strings.Contains(err.Error(), `"`+name+`"`) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	for _, bad := range []any{"text", []int{1}, map[string]string{"a": "\xff"}, map[string]any{"a": t.Name}} {
		if _, err := encodeData(bad); err == nil {
			t.Errorf("a %T was taken", bad)
		}
	}
}
