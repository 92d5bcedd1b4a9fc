/** Tasks in Go. */
import { edits, goTask, goTest } from './task.js';

const truncate = goTask('truncate-text', {
  prompt:
    'Truncate garbles names such as "Zoë Müller". Its limit should count characters, not bytes, with the ellipsis included. A limit below 1 gives "".',
  files: {
    'text.go': `package app

// Truncate shortens s to at most limit characters, ending in "…" if any were cut.
func Truncate(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return s[:limit-1] + "…"
}
`,
    'text_test.go': goTest('Truncate', 'Truncate("Zoë Müller", 4) != "Zoë…"'),
  },
  hidden: {
    body: `for limit, want := range map[int]string{-1: "", 0: "", 1: "…", 3: "日本…", 4: "日本語版", 9: "日本語版"} {
same(app.Truncate("日本語版", limit), want)
}`,
  },
  solution: {
    'text.go': edits(
      ['\tif len(s)', '\tif limit < 1 {\n\t\treturn ""\n\t}\n\trunes := []rune(s)\n\tif len(runes)'],
      ['s[:limit-1]', 'string(runes[:limit-1])'],
    ),
  },
});

const cache = goTask('lru-cache', {
  prompt:
    'The cache drops keys that are in constant use, and sometimes holds fewer than its size. It should evict the least recently used key, where both Get and Put count as use.',
  files: {
    'cache.go': `package app

type Cache struct {
	size   int
	order  []string
	values map[string]int
}

func NewCache(size int) *Cache { return &Cache{size: size, values: map[string]int{}} }

func (c *Cache) Get(key string) (int, bool) {
	value, ok := c.values[key]
	return value, ok
}

func (c *Cache) Put(key string, value int) {
	c.values[key] = value
	c.order = append(c.order, key)
	if len(c.order) > c.size {
		delete(c.values, c.order[0])
		c.order = c.order[1:]
	}
}
`,
    'cache_test.go': goTest('Miss', '_, ok := NewCache(1).Get("a"); ok'),
  },
  hidden: {
    body: `c := app.NewCache(2)
get := func(key string) string { return fmt.Sprint(c.Get(key)) }
c.Put("a", 1); c.Put("b", 2); get("a"); get("missing"); c.Put("c", 3)
same([]string{get("b"), get("a"), get("c")}, "[0 false 1 true 3 true]")
c.Put("a", 4); c.Put("a", 5); c.Put("d", 6); c.Put("d", 7)
same([]string{get("c"), get("a"), get("d")}, "[0 false 5 true 7 true]")`,
  },
  solution: {
    'cache.go': edits(
      ['\treturn value, ok', '\tif ok {\n\t\tc.Put(key, value)\n\t}\n\treturn value, ok'],
      [
        '\tc.order = append(c.order, key)',
        `	for at, old := range c.order {
		if old == key {
			c.order = append(c.order[:at], c.order[at+1:]...)
			break
		}
	}
	c.order = append(c.order, key)`,
      ],
    ),
  },
});

const notes = goTask('http-delete', {
  prompt:
    'Add DELETE /notes/ID to the handler: 204 when the note is removed, 404 when there is none. Any method but GET and DELETE gets 405, with an Allow header that lists those two.',
  files: {
    'notes.go': `package app

import (
	"net/http"
	"strings"
	"sync"
)

func Handler(notes map[string]string) http.Handler {
	var lock sync.Mutex
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		lock.Lock()
		defer lock.Unlock()
		id := strings.TrimPrefix(r.URL.Path, "/notes/")
		text, ok := notes[id]
		if !ok {
			http.NotFound(w, r)
			return
		}
		w.Write([]byte(text))
	})
}
`,
  },
  hidden: {
    imports: ['net/http/httptest', 'strings'],
    body: `handler := app.Handler(map[string]string{"1": "milk", "2": "tea"})
ask := func(method, id string) *httptest.ResponseRecorder {
w := httptest.NewRecorder(); handler.ServeHTTP(w, httptest.NewRequest(method, "/notes/"+id, nil)); return w
}
same([]int{ask("DELETE", "1").Code, ask("DELETE", "1").Code, ask("GET", "1").Code, ask("PUT", "9").Code}, "[204 404 404 405]")
allow := strings.Join(ask("POST", "2").Result().Header.Values("Allow"), ",")
same(strings.Contains(allow, "GET") && strings.Contains(allow, "DELETE"), true)
same(ask("GET", "2").Body, "tea")`,
  },
  solution: {
    'notes.go': edits(
      [
        '\t\tlock.Lock()',
        `		if r.Method != "GET" && r.Method != "DELETE" {
			w.Header().Set("Allow", "GET, DELETE")
			w.WriteHeader(405)
			return
		}
		lock.Lock()`,
      ],
      [
        '\t\tw.Write([]byte',
        '\t\tif r.Method == "DELETE" {\n\t\t\tdelete(notes, id)\n\t\t\tw.WriteHeader(204)\n\t\t\treturn\n\t\t}\n\t\tw.Write([]byte',
      ],
    ),
  },
});

const versions = goTask('version-order', {
  prompt:
    'The updater thinks that 1.9.0 is newer than 1.10.0. Fix Newer. A tag may start with "v", and a missing part counts as 0, so 1.2 equals 1.2.0.',
  files: {
    'version.go':
      'package app\n\n// Newer says whether tag a is a later version than tag b.\nfunc Newer(a, b string) bool {\n\treturn a > b\n}\n',
    'version_test.go': goTest('Newer', '!Newer("1.10.0", "1.9.0")'),
  },
  hidden: {
    body: `for _, pair := range [][2]string{{"1.10.0", "1.9.0"}, {"2", "v1.99.99"}, {"v1.2.1", "1.2"}} {
same([]bool{app.Newer(pair[0], pair[1]), app.Newer(pair[1], pair[0])}, "[true false]")
}
same(app.Newer("v1.2.0", "1.2") || app.Newer("1.2", "v1.2.0"), false)`,
  },
  solution: {
    'version.go': edits(
      ['package app\n', 'package app\n\nimport (\n\t"fmt"\n\t"strings"\n)\n'],
      [
        'return a > b',
        `var parts [2][3]int
	for at, tag := range []string{a, b} {
		fmt.Sscanf(strings.TrimPrefix(tag, "v"), "%d.%d.%d", &parts[at][0], &parts[at][1], &parts[at][2])
	}
	for at, part := range parts[0] {
		if part != parts[1][at] {
			return part > parts[1][at]
		}
	}
	return false`,
      ],
    ),
  },
});

export const goTasks = [truncate, cache, notes, versions];
